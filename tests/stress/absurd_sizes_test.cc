// A broadcast view of one element can claim any size. No call may set to work on such a claim when
// it is bound to fail, or when it has nothing to do.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <ctime>
#include <functional>
#include <span>
#include <vector>

#include "segbin/segbin.h"
#include "support/checks.h"

namespace segbin::test {
namespace {

using Action = std::function<void()>;

constexpr std::int64_t kAbsurd = 1LL << 44;

TensorView zeros(DType dtype, const Dims& shape) {
  static constexpr std::int64_t kZero = 0;
  Dims strides;
  while (strides.size() < shape.size()) strides.push_back(0);
  return {&kZero, dtype, shape, strides};
}

/// Counts processor time, which a busy machine does not stretch. The second run is the one that
/// counts, since in the first an emulator translates the code.
testing::AssertionResult takes_under_100_ms(const Action& action) {
  action();
  const std::clock_t start = std::clock();
  action();
  const auto milliseconds = (std::clock() - start) * 1000 / CLOCKS_PER_SEC;
  return testing::AssertionResult(milliseconds < 100) << "took " << milliseconds << " ms";
}

void expect_to_throw_at_once(const Action& action, ErrorCode code) {
  EXPECT_TRUE(takes_under_100_ms([&] { EXPECT_TRUE(throws(action, code)); }));
}

/// Calls a function with every mix of tiny and absurd sizes.
class AnyMixOfSizes : public testing::Test {
 protected:
  /// `body` calls `attempt` once.
  void for_each_mix(int count, const std::function<void(const Dims&)>& body) {
    calls_made_ = 0;
    extend({}, count, body);
    EXPECT_GT(calls_made_, 0);
  }

  TensorView input(DType dtype, const Dims& shape) {
    const TensorView view = zeros(dtype, shape);
    largest_input_ = std::max(largest_input_, view.size());
    return view;
  }

  void attempt(const std::function<Plan(const Context&)>& planner,
               const std::function<void(const Context&)>& call) {
    const Action run = [&] {
      ++calls_made_;
      call({.threads = 2});
    };
    Plan plan{};
    try {
      plan = planner({.threads = 2});
    } catch (const Error& error) {
      expect_to_throw_at_once(run, error.code());
      throw;
    }
    planner({.threads = 1024});  // For UndefinedBehaviorSanitizer to see the largest products.
    const std::size_t bytes = std::max<std::size_t>(
        plan.scratch_bytes, zeros(plan.dtype, plan.shape).size() * size_of(plan.dtype));
    if (bytes >= kAbsurd) {
      expect_to_throw_at_once(run, kOutOfMemory);
    } else if (bytes < 1 << 20 && largest_input_ < 1000) {
      EXPECT_TRUE(takes_under_100_ms(run));
    }
  }

  std::vector<std::int64_t> choices_{0,        1, 3, 1 << 22, kInt32Max, kAbsurd, (1LL << 60) - 1,
                                     kInt64Max};

 private:
  void extend(Dims sizes, int count, const std::function<void(const Dims&)>& body) {
    if (sizes.size() < count) {
      sizes.push_back(0);
      for (const std::int64_t size : choices_) {
        sizes[sizes.size() - 1] = size;
        if (!HasFailure()) extend(sizes, count, body);
      }
      return;
    }
    SCOPED_TRACE(to_string(sizes));
    largest_input_ = 0;
    try {
      body(sizes);
    } catch (const Error& error) {
      EXPECT_THAT(error.what(), testing::ContainsRegex("indexed in 64 bits|below 2\\^31"));
    }
  }

  std::int64_t largest_input_ = 0;
  int calls_made_ = 0;
};

// The arguments may use the sizes `n[0]` to `n[count - 1]`.
#define TRY_EACH_MIX(count, function, ...)                                                 \
  for_each_mix(count, [&](const Dims& n) {                                                 \
    SCOPED_TRACE(#function);                                                               \
    attempt([&](const Context& context) { return plan_##function(__VA_ARGS__, context); }, \
            [&](const Context& context) { function(__VA_ARGS__, context); });              \
  })

constexpr OutOfRange kDrop = OutOfRange::kDrop;

/// Their results are of one size, so the first plan stands for both.
const Statistic kBoth[] = {{Reduce::kStd}, {Reduce::kMax}};

void both_by_ids(const TensorView& data, const TensorView& ids, std::int64_t count,
                 const Context& context) {
  segment_reduce_several(data, ids, count, kBoth, {.out_of_range = kDrop}, context);
}

Plan plan_both_by_ids(const TensorView& data, const TensorView& ids, std::int64_t count,
                      const Context& context) {
  return plan_segment_reduce_several(data, ids, count, kBoth, {.out_of_range = kDrop}, context)[0];
}

void both_by_bins(std::span<const Coordinate> x, const TensorView& values, const Context& context) {
  binned_reduce_several(x, values, kBoth, {}, context);
}

Plan plan_both_by_bins(std::span<const Coordinate> x, const TensorView& values,
                       const Context& context) {
  return plan_binned_reduce_several(x, values, kBoth, {}, context)[0];
}

TEST_F(AnyMixOfSizes, EndsASegmentFunctionAtOnce) {
  for (const DType dtype : {kFloat16, kFloat32}) {
    const auto rows = [&](std::int64_t count, const Dims& n) {
      return input(dtype, {count, n[1]});
    };
    const auto ids = [&](const Dims& n) { return input(kInt8, {n[0]}); };
    TRY_EACH_MIX(3, segment_sum, rows(n[0], n), ids(n), n[2], {.out_of_range = kDrop});
    TRY_EACH_MIX(3, segment_sum, rows(n[0], n), ids(n), n[2],
                 {.precise = true, .out_of_range = kDrop});
    for (const Reduce reduce : all_reductions()) {
      const Fractions q = reduce == Reduce::kQuantile ? Fractions(0.3) : Fractions();
      TRY_EACH_MIX(3, segment_reduce, rows(n[0], n), ids(n), n[2],
                   {.reduce = reduce, .out_of_range = kDrop, .q = q});
    }
    TRY_EACH_MIX(3, segment_reduce, input(dtype, {n[1], n[0]}), input(kInt8, {n[1], 1}), n[2],
                 {.reduce = Reduce::kMax, .axis = 1, .out_of_range = kDrop});
    TRY_EACH_MIX(3, segment_reduce, rows(n[0], n), ids(n), n[2],
                 {.reduce = Reduce::kStd, .out_of_range = kDrop, .skip_nan = true});
    TRY_EACH_MIX(3, segment_reduce, rows(n[0], n), ids(n), n[2],
                 {.reduce = Reduce::kQuantile, .out_of_range = kDrop, .q = std::vector{0.1, 0.9}});
    TRY_EACH_MIX(3, both_by_ids, rows(n[0], n), ids(n), n[2]);
    TRY_EACH_MIX(3, segment_mean, rows(n[0], n), ids(n), n[2], {.out_of_range = kDrop});
    TRY_EACH_MIX(3, segment_mean, rows(n[0], n), ids(n), n[2],
                 {.out_of_range = kDrop, .exact = true});
    TRY_EACH_MIX(3, segment_max, rows(n[0], n), ids(n), n[2], {.out_of_range = kDrop});
    TRY_EACH_MIX(3, segment_reduce_backward, rows(n[2], n), ids(n), n[2], {.out_of_range = kDrop});
    TRY_EACH_MIX(3, segment_softmax, rows(n[0], n), ids(n), n[2], {.out_of_range = kDrop});
    TRY_EACH_MIX(3, segment_softmax_backward, rows(n[0], n), rows(n[0], n), ids(n), n[2],
                 {.out_of_range = kDrop});
  }
}

TEST_F(AnyMixOfSizes, EndsAGraphFunctionAtOnce) {
  for (const std::int64_t nodes : {0, 2}) {
    const Graph graph(zeros(kInt32, {2, nodes}), nodes);
    const auto rows = [&](const Dims& n) { return input(kFloat16, {nodes, n[0], n[1]}); };
    const auto weight = [&](const Dims& n) { return input(kFloat16, {nodes, n[0]}); };
    TRY_EACH_MIX(2, aggregate, rows(n), graph, {weight(n)});
    TRY_EACH_MIX(2, aggregate_backward, rows(n), graph, {weight(n)});
    TRY_EACH_MIX(2, aggregate_weight_backward, rows(n), rows(n), graph, {.per_head = true});
  }
}

TEST_F(AnyMixOfSizes, EndsACountAtOnce) {
  const auto batch = [&](DType dtype, const Dims& n) { return input(dtype, {n[0], n[1]}); };
  TRY_EACH_MIX(3, bincount, batch(kInt8, n), {.length = n[2], .out_of_range = kDrop});
  for (const DType dtype : {kInt8, kFloat16}) {
    TRY_EACH_MIX(3, bincount, batch(kInt8, n),
                 {.weights = batch(dtype, n), .length = n[2], .out_of_range = kDrop});
  }
  TRY_EACH_MIX(3, bincount, batch(kInt8, n), {.length = n[2], .out_of_range = kDrop, .axis = 0});
  TRY_EACH_MIX(
      3, bincount, batch(kInt8, n),
      {.weights = batch(kFloat16, n), .length = n[2], .out_of_range = kDrop, .exact = true});
  TRY_EACH_MIX(3, dense_bincount, batch(kInt32, n), n[2], {});
  TRY_EACH_MIX(3, confusion_matrix, batch(kInt8, n), batch(kInt8, n), n[2], {.ignore = 0});
}

TEST_F(AnyMixOfSizes, EndsAFunctionOfBinsAtOnce) {
  const Bins bins = Bins::equal(3, 0, 1);
  const auto batch = [&](const Dims& n) { return input(kFloat16, n); };
  TRY_EACH_MIX(2, bin_ids, batch(n), bins, {});
  TRY_EACH_MIX(2, histogram, batch(n), bins, {.weights = batch(n), .axis = 1});
  const auto x = [&](const Dims& n) { return std::vector<Coordinate>(2, {batch({n[0]}), bins}); };
  TRY_EACH_MIX(2, binned_reduce, x(n), batch(n), {.reduce = Reduce::kMean});
  TRY_EACH_MIX(2, both_by_bins, x(n), batch(n));
  TRY_EACH_MIX(2, histogramdd, std::vector<Coordinate>(2, {batch(n), bins}), {.axis = 1});
}

TEST_F(AnyMixOfSizes, EndsAFactorizationAtOnce) {
  TRY_EACH_MIX(2, factorize, input(kInt8, n), {.sort = true});
}

TEST_F(AnyMixOfSizes, EndsAnExpSegsumAtOnce) {
  const auto matrices = [&](const Dims& n) { return input(kFloat16, {n[0], n[1], n[1]}); };
  TRY_EACH_MIX(2, exp_segsum, input(kFloat16, n), {});
  TRY_EACH_MIX(2, exp_segsum_backward, matrices(n), matrices(n), {});
}

TEST_F(AnyMixOfSizes, EndsAScanAtOnce) {
  choices_ = {0, 1, kInt32Max, kAbsurd, (1LL << 60) - 1};
  for (const bool has_a_group_for_each_head : {false, true}) {
    const auto inputs = [&](const Dims& n) {
      const std::int64_t b = n[0], T = n[1], H = n[2], P = n[3], N = n[4];
      const TensorView B = input(kFloat16, {b, T, has_a_group_for_each_head ? H : 1, N});
      return SsdScanInputs{input(kFloat16, {b, T, H, P}), input(kFloat16, {b, T, H}),
                           input(kFloat16, {H}), B, B};
    };
    TRY_EACH_MIX(5, ssd_scan, inputs(n), {});
    TRY_EACH_MIX(5, ssd_scan_backward, inputs(n).x, inputs(n), {});
    if (has_a_group_for_each_head) continue;
    const auto packed = [&](const Dims& n) {
      SsdScanInputs all = inputs(n);
      all.seq_idx = input(kInt8, {n[0], n[1]});
      return all;
    };
    TRY_EACH_MIX(5, ssd_scan, packed(n), {});
    TRY_EACH_MIX(5, ssd_scan_backward, packed(n).x, packed(n), {});
  }
}

TEST(AbsurdSizes, BesideAnEmptyAxisTakeNoTime) {
  const TensorView none = zeros(kUInt8, {kAbsurd, 0});
  EXPECT_TRUE(takes_under_100_ms([&] { bincount(none); }));
  EXPECT_TRUE(takes_under_100_ms([&] { byte_histogram(none); }));
  EXPECT_TRUE(takes_under_100_ms([&] { compare(none, none); }));
  EXPECT_TRUE(takes_under_100_ms([&] { value_range(none); }));
  EXPECT_TRUE(takes_under_100_ms([&] { infer_num_segments(none); }));
}

TEST(AbsurdSizes, OfPartialResultsAreRefusedAtOnce) {
  for (const bool exact : {false, true}) {
    const Combiner combiner = Combiner::for_counts(kFloat32, std::nullopt, exact);
    std::vector<TensorView> partial;
    for (const DType dtype : combiner.field_dtypes()) partial.push_back(zeros(dtype, {kAbsurd}));
    expect_to_throw_at_once([&] { combiner.finish(partial); }, kOutOfMemory);
  }
}

TEST(AbsurdSizes, OfBinsAreRefusedAtOnce) {
  for (const std::int64_t n : {kInt32Max + 1, kAbsurd}) {
    expect_to_throw_at_once([=] { return Bins(zeros(kInt8, {n})); }, kOutOfMemory);
    expect_to_throw_at_once([=] { return Bins::equal(n, 0, 1); }, kOutOfMemory);
  }
}

TEST(AbsurdSizes, AreRefusedBeforeTheLargestIdIsSought) {
  const TensorView many_ids = zeros(kInt32, {1LL << 40});
  expect_to_throw_at_once([&] { bincount(many_ids, {.minlength = kAbsurd}); }, kOutOfMemory);
  expect_to_throw_at_once([&] { bincount(zeros(kInt32, {kAbsurd, 1})); }, kOutOfMemory);
}

TEST(AbsurdSizes, OfGroupingsAreRefusedAtOnce) {
  for (const std::int64_t n : {kInt32Max + 1, kAbsurd}) {
    expect_to_throw_at_once([=] { return Segments(zeros(kInt8, {n}), 1); }, kInvalidValue);
    expect_to_throw_at_once([=] { return Segments(zeros(kInt8, {1}), n); }, kInvalidValue);
    expect_to_throw_at_once([=] { return Graph(zeros(kInt8, {2, n}), 1); }, kInvalidValue);
    expect_to_throw_at_once([=] { return Graph(zeros(kInt8, {2, 1}), n); }, kInvalidValue);
    const TensorView many = zeros(kInt32, {n});
    const TensorView one = zeros(kInt32, {1});
    expect_to_throw_at_once([&] { return Segments::from_offsets(many); }, kInvalidValue);
    expect_to_throw_at_once([&] { return Segments::view_of({many}); }, kInvalidValue);
    expect_to_throw_at_once([&] { return Graph::from_offsets(many, one, 1); }, kInvalidValue);
    expect_to_throw_at_once([&] { return Graph::from_offsets(one, many, 1); }, kInvalidValue);
    expect_to_throw_at_once([&] { return Graph::from_offsets(one, one, n); }, kInvalidValue);
    const Graph::Grouping both{one, many, many};
    expect_to_throw_at_once([&] { return Graph::view_of({both, both}); }, kInvalidValue);
  }
}

}  // namespace
}  // namespace segbin::test
