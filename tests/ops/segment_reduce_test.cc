// Every reducer, by the table in reference/reducers.cc.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <string>
#include <vector>

#include "segbin/segbin.h"
#include "support/checks.h"
#include "support/segment_calls.h"

namespace segbin::test {
namespace {

using enum Reduce;

class Reducer : public testing::TestWithParam<Reduce> {
 protected:
  static const ReducerReference& reference() { return reference_of(GetParam()); }

  static TestCall plain(const ByIds& by, const Array& data) {
    return by.reduce(data, {GetParam()});
  }

  static TestCall with_any_options(Random& random, const ByIds& by, const Dims& shape) {
    const DType dtype = random.pick(kAllNumberTypes);
    const Array data =
        random.one_in(3) ? random.awkward_values(dtype, shape) : random.values(dtype, shape);
    Reduction reduction{.reduce = GetParam(), .precise = random.one_in(3)};
    const DType result_dtype = random.pick(reference().result_dtypes(dtype));
    if (random.one_in(3)) reduction.dtype = result_dtype;
    if (reference().can_accumulate && random.one_in(4)) {
      reduction.start = random.uniform(result_dtype, by.result_shape(shape), 1, 1000);
    } else if (random.one_in(3)) {
      reduction.fill = random.pick({Scalar(1.0), Scalar(std::int64_t{0})});
    }
    add_any_gaps(random, shape, reduction);
    reduction.ddof = random.pick({0.0, 1.0, 2.5});
    reduction.q = random.pick({0.0, 0.25, 0.9, 1.0});
    const TestCall call = by.reduce(data, reduction);
    return has_index(GetParam()) && random.one_in(4) ? by.index_of(call, reduction) : call;
  }
};

INSTANTIATE_TEST_SUITE_P(Every, Reducer, testing::ValuesIn(all_reductions()),
                         [](const auto& test) { return std::string(name_of(test.param)); });

TEST(SegmentReduce, HasAReferenceForEveryReducer) {
  std::vector<Reduce> covered;
  for (const ReducerReference& reference : reducer_references()) {
    covered.push_back(reference.reduce);
    EXPECT_EQ(name_of(reference.reduce), reference.name);
  }
  EXPECT_THAT(covered, testing::UnorderedElementsAreArray(all_reductions()));
  EXPECT_EQ(name_of(static_cast<Reduce>(covered.size())), "");
}

TEST_P(Reducer, IsRightOnRandomRows) {
  EXPECT_TRUE(is_right_for_seeds(50, [](Random& random) {
    const Dims shape = random.shape(random.pick({1, 2, 2}), 20'000);
    return with_any_options(random, any_segments(random, shape, 0), shape);
  }));
}

TEST_P(Reducer, IsRightAlongRandomAxes) {
  EXPECT_TRUE(is_right_for_seeds(80, [](Random& random) {
    const Dims shape = random.shape(random.pick({2, 3, 3, 4, 5}), 20'000);
    const Axes axis = random.axes(shape.size());
    return with_any_options(random, any_segments(random, shape, axis), shape);
  }));
}

TEST_P(Reducer, IsRightAlongEverySetOfAxes) {
  Random random;
  EXPECT_TRUE(is_right_along_all_axes([&](const Dims& shape, const Axes& axis) {
    return with_any_options(random, any_segments(random, shape, axis), shape);
  }));
}

TEST_P(Reducer, IsRightBesideRandomOthers) {
  EXPECT_TRUE(is_right_for_seeds(25, [](Random& random) {
    const Dims shape = random.shape(random.pick({1, 2, 3}), 5000);
    const ByIds by = any_segments(random, shape, random.axes(shape.size()));
    Reduction reduction{.reduce = GetParam(), .precise = random.one_in(2), .ddof = 1};
    add_any_gaps(random, shape, reduction);
    std::vector<Reduce> others(random.between(1, 4));
    for (Reduce& other : others) other = random.pick(all_reductions());
    return by.beside(others, random.awkward_values(random.pick(kAllNumberTypes), shape), reduction);
  }));
}

TEST_P(Reducer, IsRightForEveryDTypeInNarrowAndWideRows) {
  Random random;
  for (const DType dtype : kAllNumberTypes) {
    for (const int width : {1, 3, 16, 37, 200}) {
      const Dims shape{20 + 600 / width, width};
      const ByIds by{random.any_ids(kInt32, {shape[0]}, 9), 10};
      Reduction reduction{.reduce = GetParam()};
      if (width % 2 == 1) add_any_gaps(random, shape, reduction);
      ASSERT_TRUE(is_right(by.reduce(random.awkward_values(dtype, shape), reduction)));
    }
  }
}

// A sum is cut into parts only if it has 65,536 elements or more, and 32 at most to a position.
TEST_P(Reducer, TakesThePartsThatTheShapesFix) {
  Random random;
  for (const auto& [shape, axis] :
       {std::pair(Dims{140'001}, 0), {{2050, 32}, 0}, {{2050, 33}, 0}, {{3, 11'003, 2}, 1}}) {
    const ByIds by{.ids = random.ids(kInt32, {shape[axis]}, 20), .count = 20, .axis = axis};
    EXPECT_TRUE(is_right(
        by.reduce(random.values(kFloat64, shape), {.reduce = GetParam(), .precise = true})));
  }
}

TEST_P(Reducer, TakesEmptyShapes) {
  for (const DType dtype : {kFloat16, kInt64}) {
    EXPECT_TRUE(is_right(plain({ints({}), 3}, Array(dtype, {0, 2}))));
    EXPECT_TRUE(is_right(plain({ints({}), 0}, Array(dtype, {0, 2}))));
    EXPECT_TRUE(is_right(plain({ints({0, 1}), 3}, Array(dtype, {2, 0}))));
    EXPECT_TRUE(is_right(plain({ints({0, 1}), 0, true}, Array(dtype, {2, 3}))));
    EXPECT_TRUE(
        is_right(plain({.ids = ints({0, 1}), .count = 3, .axis = 1}, Array(dtype, {0, 2}))));
  }
}

TEST_P(Reducer, PutsTheSegmentsFirstIfNoAxisIsReduced) {
  const Array data = Random().values(kFloat32, {2, 3});
  for (const Array& ids : {Array(kInt32, {}, 1), ints({2, 0, 1}).reshaped({1, 3})}) {
    EXPECT_TRUE(is_right(plain({.ids = ids, .count = 4, .axis = Axes(Dims())}, data)));
  }
}

TEST_P(Reducer, InfersTheNumberOfSegmentsUnlessOutGivesIt) {
  const Array data = floats({1, 2, 4});
  const auto alone = [&](const Array& ids, std::int64_t count) {
    return plain({ids, count, true, Given::kIdsAlone}, data);
  };
  for (const auto& [ids, count] : {std::pair(ints({4, -1, 1}), 5), {ints({-3, -1, -2}), 0}}) {
    const TestCall call = alone(ids, count);
    EXPECT_TRUE(matches(call.result(), call.expected()));
  }
  for (const int count : {2, 7}) {
    TestCall call = alone(ints({4, -1, 1}), count);
    call.out = Array(call.expected().low.dtype(), {count}, 77);
    EXPECT_TRUE(is_right(call));
  }
}

TEST_P(Reducer, NamesABadIdByItsOwnPosition) {
  const Array data(kFloat32, {4, 3, 5});
  const auto refuses = [&](const Dims& shape, const Axes& axis, const char* where) {
    ByIds by{.ids = Array(kInt16, shape), .count = 2, .axis = axis};
    TestCall call = with_out(plain(by, data));
    call.inputs.at("segment_ids").set(by.ids.size() - 2, 9);
    return is_refused(call, kIdOutOfRange, {where, "9"});
  };
  EXPECT_TRUE(refuses({3}, 1, "segment_ids[1]"));
  EXPECT_TRUE(refuses({4, 5}, {0, 2}, "segment_ids[3, 3]"));
  EXPECT_TRUE(refuses({4, 3, 1}, 1, "segment_ids[3, 1, 0]"));
}

TEST_P(Reducer, RefusesWhatItDoesNotOffer) {
  const ByIds by{ints({0, 0}), 2};
  EXPECT_TRUE(is_refused(plain(by, Array(kFloat8E4M3, {2})), kInvalidDType, {"data"}));
  for (const DType from : kAllNumberTypes) {
    const std::vector<DType> offered = reference().result_dtypes(from);
    const Array data(from, {2});
    for (const DType to : kAllNumberTypes) {
      if (std::ranges::count(offered, to) > 0) continue;
      EXPECT_TRUE(is_refused(by.reduce(data, {.reduce = GetParam(), .dtype = to}), kInvalidDType,
                             {std::string(name_of(to))}));
    }
    if (!is_float(offered[0])) {
      EXPECT_TRUE(is_refused(by.reduce(data, {GetParam(), 0.5}), kInvalidValue, {"fill"}));
    }
    Reduction continued{.reduce = GetParam(), .start = Array(offered[0], {2}, 77)};
    if (reference().can_accumulate) continued.fill = 1.0;
    EXPECT_TRUE(is_refused(by.reduce(data, continued), kInvalidValue, {"accumulate"}));
  }
  if (has_index(GetParam())) return;
  EXPECT_TRUE(is_refused(by.index_of(plain(by, floats({1, 2})), {kMax}), kInvalidValue, {"index"}));
}

// Plans need no data, so this reaches sizes and thread counts that no test could run.
TEST_P(Reducer, StaysWithinTheScratchBoundAtRandomSizesInAnyLayout) {
  EXPECT_TRUE(holds_for_seeds(10'000, [](Random& random) {
    const auto laid_out = [&](DType dtype, const Dims& shape) {
      return unplaced_view(dtype, shape, random.layout());
    };
    const std::int64_t largest = can_merge(GetParam()) ? 1LL << 34 : 1LL << 28;
    const Dims shape = random.shape(random.between(1, 4), random.one_in(2) ? 1 << 22 : largest);
    const Axes axis = random.axes(shape.size());
    std::int64_t most = 1LL << 30;
    for (const std::int64_t size : result_shape(shape, axis, 1))
      most /= std::max<std::int64_t>(size, 1);
    const std::int64_t count = random.size(most);
    const DType dtype = random.pick(kAllNumberTypes);
    const DType id_type = random.pick(kIdTypes);
    const DType result_dtype = random.pick(reference().result_dtypes(dtype));
    Views views{{{"data", laid_out(dtype, shape)},
                 {"segment_ids", laid_out(id_type, random.ids_shape(shape, axis))}},
                laid_out(result_dtype, result_shape(shape, axis, count))};
    const Context context{.threads = 1 + static_cast<int>(random.size(255))};
    SegmentReduceOptions options = options_of({.reduce = GetParam(), .precise = random.one_in(2)});
    options.axis = axis;
    options.out = views.out;
    const Plan plan =
        plan_segment_reduce(*views["data"], *views["segment_ids"], count, options, context);

    // Ids count as if repeated along the reduced axes, and each batch has segments of its own.
    const Dims ids_shape = views["segment_ids"]->shape();
    const bool are_shared = ids_shape.size() != shape.size();
    const std::int64_t batches = are_shared ? 1 : element_count(result_shape(ids_shape, axis, 1));
    const std::int64_t rows = element_count(reduced_shape(shape, axis));
    views.inputs.at("segment_ids") = unplaced_view(id_type, {batches, rows}, {});
    return is_within_scratch_bound(plan, views, batches * count, context.threads,
                                   reference().accumulator_bytes);
  }));
}

TEST(SegmentReduce, GivesWhatItsHeaderSays) {
  const ByIds by{ints({2, 0, 2, 2}), 3};
  const Array data = floats({1, 2, 4, 4});
  EXPECT_TRUE(gives(by.reduce(data, {kSum}), floats({2, 0, 9})));
  EXPECT_TRUE(gives(by.reduce(data, {kSum, -1.5}), floats({2, -1.5, 9})));
  EXPECT_TRUE(gives(by.reduce(data, {kMean}), floats({2, kNaN, 3})));
  EXPECT_TRUE(gives(by.reduce(data, {kMax}), floats({2, kNaN, 4})));
  EXPECT_TRUE(gives(by.reduce(data.converted(kInt32), {kMin}), ints({2, 0, 1})));
  EXPECT_TRUE(gives(by.reduce(data, {kCount}), longs({1, 0, 3})));
  EXPECT_TRUE(gives(by.reduce(data, {kArgMax}), longs({1, -1, 2})));
  EXPECT_TRUE(gives(by.reduce(data.with(3, kNaN), {kArgMin}), longs({1, -1, 3})));
}

TEST(SegmentReduce, PutsTheSegmentsInPlaceOfTheFirstAxisAndCountsInAscendingOrder) {
  const Array data = floats({1, 2, 8, 7, 3, 4, 6, 5}).reshaped({2, 2, 2});
  const ByIds shared{.ids = ints({0, 1, 0, 0}).reshaped({2, 2}), .count = 2, .axis = {-1, 0}};
  EXPECT_TRUE(gives(shared.reduce(data, {kSum}), floats({8, 19, 2, 7}).reshaped({2, 2})));
  EXPECT_TRUE(gives(shared.reduce(data, {kArgMax}), longs({3, 0, 1, 1}).reshaped({2, 2})));
  const ByIds own{.ids = ints({0, 0, 1, 0}).reshaped({2, 2, 1}), .count = 2, .axis = 1};
  EXPECT_TRUE(
      gives(own.reduce(data, {kSum}), floats({9, 9, 0, 0, 6, 5, 3, 4}).reshaped({2, 2, 2})));
}

TEST(SegmentReduce, RefusesAnUnknownReducer) {
  const std::vector<int> one{0};
  const SegmentReduceOptions options{.reduce = static_cast<Reduce>(99)};
  EXPECT_TRUE(throws([&] { segment_reduce(one, one, 1, options); }, kInvalidValue, {"reduce"}));
}

TEST(InferNumSegments, GivesTheLargestOfRandomIdsPlusOne) {
  EXPECT_TRUE(holds_for_seeds(60, [](Random& random) {
    const DType dtype = random.pick(kIdTypes);
    const Dims shape = random.shape(random.between(1, 3), 20'000);
    const Array ids =
        random.uniform(dtype, shape, std::max<Number>(lowest(dtype), -50), random.pick({1, 100}));
    Number count = 0;
    for (std::int64_t i = 0; i < ids.size(); ++i) count = std::max(count, ids[i] + 1);
    const PlacedArray placed(ids, random.layout(), Edge::kEnd);
    const auto check = [&](const Config& config) {
      const std::int64_t inferred = infer_num_segments(placed.view(), {config.threads});
      return testing::AssertionResult(inferred == count) << inferred << " instead of " << count;
    };
    return on_every_config(Family::kExp, check, Configs::kSample, ids.size());
  }));
}

}  // namespace
}  // namespace segbin::test
