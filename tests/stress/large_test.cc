// Inputs and results past 2^31 elements. No reference could keep up, so each input either repeats a
// small one or is zero but for a few marks, and its result is known exactly.
#include <gtest/gtest.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
#include <cstring>
#include <functional>
#include <iostream>
#include <map>
#include <vector>

#include "core/arithmetic.h"
#include "segbin/segbin.h"
#include "support/checks.h"

namespace segbin::test {
namespace {

constexpr std::int64_t k31 = 1LL << 31;
constexpr std::int64_t kLong = k31 + 4099;

/// The elements that are not zero, by position.
using Marks = std::map<std::int64_t, Number>;

class Large : public testing::Test {
  void TearDown() override {
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    const long mebibytes = usage.ru_maxrss >> 10;
    std::cout << "peak resident size: " << mebibytes << " MiB\n";
    EXPECT_LT(mebibytes, 15 << 10);  // Leaves the system of a 16 GiB machine its share.
  }
};

/// Takes memory only for its marks.
class Sparse {
 public:
  Sparse(DType dtype, std::int64_t size, const Marks& marks)
      : pages_(size * size_of(dtype)),
        view_(pages_.at(Edge::kEnd, size * size_of(dtype)).data(), dtype, {size}) {
    // Reading then takes a fault for each 2 MiB, and not for each 4 KiB.
    madvise(pages_.bytes().data(), pages_.bytes().size(), MADV_HUGEPAGE);
    for (const auto& [position, value] : marks) {
      auto* const element = static_cast<std::byte*>(view_.data()) + position * size_of(dtype);
      std::ranges::copy(Array(dtype, {1}, value).bytes(), element);
    }
  }

  operator const TensorView&() const { return view_; }

 private:
  GuardedPages pages_;
  MutableTensorView view_;
};

/// Gives up after a hundred.
Marks marks_of(const TensorView& dense) {
  Marks marks;
  const Array blank(dense.dtype(), {4096});
  const auto* const data = static_cast<const std::byte*>(dense.data());
  const std::int64_t bytes = size_of(dense.dtype());
  for (const core::Range block : core::Chunks({0, dense.size()}, blank.size())) {
    if (std::memcmp(data + block.first * bytes, blank.address(0), block.size * bytes) == 0)
      continue;
    const Array values = to_array({data + block.first * bytes, dense.dtype(), {block.size}});
    for (std::int64_t i = 0; i < block.size; ++i) {
      if (values[i] != 0) marks[block.first + i] = values[i];
      if (marks.size() > 100) return marks;
    }
  }
  return marks;
}

/// `copies` of `array` along its first axis.
Tensor repeated(const Array& array, std::int64_t copies) {
  Tensor tensor(array.dtype(), with_first(array.shape(), array.shape()[0] * copies));
  auto* to = static_cast<std::byte*>(tensor.data());
  for (std::int64_t i = 0; i < copies; ++i) to = std::ranges::copy(array.bytes(), to).out;
  return tensor;
}

/// Copies of the rows of `ids`, each of which names `count` segments or nodes of its own.
Tensor repeated_ids(const std::vector<std::vector<int>>& ids, int count, std::int64_t copies) {
  const std::int64_t size = std::ssize(ids[0]) * copies;
  Tensor tensor(kInt32, ids.size() == 1 ? Dims{size} : Dims{2, size});
  auto to = tensor.values<int>().begin();
  for (const std::vector<int>& row : ids) {
    for (int copy = 0; copy < copies; ++copy) {
      for (const int id : row) *to++ = copy * count + id;
    }
  }
  return tensor;
}

using Scalable = std::function<Tensor(const TensorView& input, std::int64_t copies)>;

/// Checks that each function makes of many copies of `small` as many copies of what it makes of
/// one. `small` has an odd factor in its size, so that an index which wraps meets other values.
void expect_to_scale(const Array& small, std::int64_t copies,
                     const std::map<std::string, Scalable>& functions) {
  const Tensor large = repeated(small, copies);
  for (const auto& [name, function] : functions) {
    const Array one = to_array(function(view_of(small), 1));
    const Tensor all = function(large, copies);
    ASSERT_GT(std::max(large.size(), all.size()), k31) << name;
    ASSERT_EQ(all.size(), one.size() * copies) << name;
    const auto* copy = static_cast<const std::byte*>(all.data());
    for (std::int64_t i = 0; i < copies; ++i, copy += one.bytes().size()) {
      ASSERT_EQ(std::memcmp(copy, one.address(0), one.bytes().size()), 0) << name << ", copy " << i;
    }
  }
}

std::int64_t copies_past_31_bits(std::int64_t size) { return k31 / size + 100; }

TEST_F(Large, MoreThan2To32EqualBytes) {
  const Tensor sevens = repeated(Array(kUInt8, {1 << 20}, 7), 4097);
  const Marks expected{{7, sevens.size()}};
  on_every_isa([&] {
    for (const int threads : {1, 2}) {
      EXPECT_EQ(marks_of(byte_histogram(sevens, {}, {.threads = threads})), expected);
      // With a mask they are counted one by one, and not as blank blocks.
      EXPECT_EQ(marks_of(byte_histogram(sevens, {.mask = sevens}, {.threads = threads})), expected);
    }
  });
  EXPECT_EQ(marks_of(bincount(sevens, {}, {.threads = 1})), expected);
  EXPECT_TRUE(throws([&] { bincount(sevens, {.length = 8, .dtype = kInt32}); }, kCountOverflow));
}

TEST_F(Large, CountsOfMoreThan2To31Ids) {
  const Sparse ids(kUInt8, kLong, {{5, 1}, {k31 - 1, 2}, {k31, 3}, {kLong - 1, 4}});
  const Marks counts{{0, kLong - 4}, {1, 1}, {2, 1}, {3, 1}, {4, 1}};
  const Marks sums{{1, 1}, {2, 2}, {3, 3}, {4, 4}};
  const Sparse weights(kFloat16, kLong, {{5, 1}, {k31 - 1, 2}, {k31, 3}, {kLong - 1, 4}});
  EXPECT_EQ(marks_of(byte_histogram(ids)), counts);
  EXPECT_EQ(marks_of(bincount(ids)), counts);
  EXPECT_EQ(marks_of(bincount(ids, {.weights = ids, .length = 5, .mask = ids})), sums);
  EXPECT_EQ(marks_of(bincount(ids, {.weights = weights, .length = 5})), sums);
  EXPECT_EQ(marks_of(confusion_matrix(ids, ids, 5)),
            Marks({{0, kLong - 4}, {6, 1}, {12, 1}, {18, 1}, {24, 1}}));
  EXPECT_TRUE(throws([&] { bincount(ids, {.length = 3}); }, kIdOutOfRange, {"x[2147483648]"}));
  EXPECT_EQ(marks_of(dense_bincount(Sparse(kInt32, kLong, {{k31, 1}, {kLong - 1, 1}}), 2)),
            Marks({{0, static_cast<float>(kLong - 2)}, {1, 2}}));
}

TEST_F(Large, HistogramsOfMoreThan2To31ValuesOrBins) {
  const Sparse values(kFloat16, kLong, {{5, 1}, {k31, 2.5}, {kLong - 1, 9}});
  EXPECT_EQ(marks_of(histogram(values, Bins::equal(3, 0, 3))),
            Marks({{0, kLong - 3}, {1, 1}, {2, 1}}));
  const std::vector<float> x{0, 65'535, -1};
  const Coordinate sample[] = {{x, Bins::equal(65'535, 0, 65'535)},
                               {x, Bins::equal(32'770, 0, 65'535)}};
  EXPECT_EQ(marks_of(histogramdd(sample, {.dtype = kInt32})),
            Marks({{0, 1}, {65'535LL * 32'770 - 1, 1}}));
}

TEST_F(Large, SumsOfMoreThan2To31Rows) {
  const Sparse ids(kUInt8, kLong, {{5, 1}, {k31, 1}, {kLong - 1, 2}});
  const Sparse data(kFloat32, kLong,
                    {{5, 1}, {k31 - 1, 2}, {k31, 4}, {k31 + 1, 8}, {kLong - 1, 16}});
  const Marks sums{{0, 10}, {1, 5}, {2, 16}};
  EXPECT_EQ(marks_of(segment_sum(data, ids, 3)), sums);
  EXPECT_EQ(marks_of(segment_sum(data, ids, 3, {.precise = true})), sums);
  EXPECT_EQ(marks_of(segment_sum(data, ids, 3, {.exact = true})), sums);
  const ScopedTuning scope;
  core::tuning().engine = core::Engine::kGrouped;
  EXPECT_EQ(marks_of(segment_sum(data, ids, 3)), sums);
}

TEST_F(Large, ExactSumsOfMoreThan2To32Terms) {
  const std::vector<double> largest{std::numeric_limits<double>::max()};
  const std::vector<std::uint8_t> zero{0};
  const Dims rows{2 * k31 + 5};
  const Tensor mean =
      segment_mean({largest.data(), rows, {0}}, {zero.data(), rows, {0}}, 1, {.exact = true});
  EXPECT_EQ(mean.to_vector<double>(), largest);
}

TEST_F(Large, MoreThan2To31BinsAndSegments) {
  const std::vector<std::int64_t> ids{k31, 0, kLong - 1, k31 - 1, k31};
  const std::vector<float> values{1, 2, 4, 8, 16};
  const Marks counts{{0, 1}, {k31 - 1, 1}, {k31, 2}, {kLong - 1, 1}};
  const Marks sums{{0, 2}, {k31 - 1, 8}, {k31, 17}, {kLong - 1, 4}};
  EXPECT_EQ(marks_of(bincount(ids, {.dtype = kInt32})), counts);
  EXPECT_EQ(marks_of(dense_bincount(ids, kLong)), counts);
  for (const int threads : {1, 3}) {
    EXPECT_EQ(marks_of(segment_sum(values, ids, kLong, {}, {.threads = threads})), sums);
  }
  const Array halves = to_array(values).converted(kFloat16);  // Summed apart from the result.
  EXPECT_EQ(marks_of(segment_sum(view_of(halves), ids, kLong)), sums);
}

TEST_F(Large, AsManySegmentsAsAGroupingTakes) {
  const std::vector<std::int64_t> ids{k31 - 2, 0, k31 - 1, k31 - 2};
  const Array values = Array::of(kFloat16, {1, 2, 4, 8});
  EXPECT_EQ(
      marks_of(segment_mean(view_of(values), ids, k31 - 1, {.out_of_range = OutOfRange::kDrop})),
      Marks({{0, 2}, {k31 - 2, 4.5}}));
}

TEST_F(Large, BatchesOfCounts) {
  const Array ids = Random().uniform(kInt32, {3, 5}, 0, 1001);
  expect_to_scale(
      ids, copies_past_31_bits(3 * 1001),
      {{"bincount", [](auto& x, auto) { return bincount(x, {.length = 1001, .dtype = kInt32}); }},
       {"dense_bincount", [](auto& x, auto) { return dense_bincount(x, 1001); }}});
}

TEST_F(Large, SegmentsOfWideRows) {
  const Array rows = Random().uniform(kFloat16, {7, 1000}, -2, 2);
  const auto ids = [](std::int64_t n) { return repeated_ids({{6, 0, 6, 3, 1, 6, 3}}, 7, n); };
  expect_to_scale(
      rows, copies_past_31_bits(rows.size()),
      {{"sum", [&](auto& x, auto n) { return segment_sum(x, ids(n), 7 * n); }},
       {"mean", [&](auto& x, auto n) { return segment_mean(x, ids(n), 7 * n); }},
       {"max", [&](auto& x, auto n) { return segment_max(x, Segments(ids(n), 7 * n)); }},
       {"gradient", [&](auto& x, auto n) { return segment_reduce_backward(x, ids(n), 7 * n); }},
       {"softmax", [&](auto& x, auto n) { return segment_softmax(x, ids(n), 7 * n); }},
       {"softmax gradient",
        [&](auto& x, auto n) { return segment_softmax_backward(x, x, ids(n), 7 * n); }}});
}

TEST_F(Large, GraphsOfWideRows) {
  const Array rows = Random().uniform(kFloat16, {7, 1000}, -2, 2);
  const auto graph = [](std::int64_t n) {
    return Graph(repeated_ids({{0, 6, 2, 3, 6}, {6, 0, 6, 3, 4}}, 7, n), 7 * n);
  };
  expect_to_scale(
      rows, copies_past_31_bits(rows.size()),
      {{"aggregate",
        [&](auto& x, auto n) { return aggregate(x, graph(n), {.reduce = Reduce::kMin}); }},
       {"gradient", [&](auto& x, auto n) { return aggregate_backward(x, graph(n)); }},
       {"weights", [&](auto& x, auto n) { return aggregate_weight_backward(x, x, graph(n)); }}});
}

TEST_F(Large, ManyMatrices) {
  const Array x = Random().uniform(kFloat16, {3, 70}, -1, 0.2);
  const std::int64_t copies = copies_past_31_bits(3 * 70 * 70);
  expect_to_scale(x, copies, {{"forward", [](auto& input, auto) { return exp_segsum(input); }}});
  const Array y = to_array(exp_segsum(view_of(x)));
  expect_to_scale(y, copies,
                  {{"backward", [](auto& in, auto) { return exp_segsum_backward(in, in); }}});
}

// With -inf at every fifth place, the matrix has triangles of ones along its diagonal.
TEST_F(Large, OneMatrix) {
  constexpr std::int64_t kSide = 46'400;
  const Tensor y = exp_segsum(repeated(Array::of(kFloat16, {-kInf, 0, 0, 0, 0}), kSide / 5));
  const Array dx = to_array(exp_segsum_backward(y, y));
  for (std::int64_t i = 0; i < kSide; ++i) {
    Marks ones;
    for (std::int64_t j = i - i % 5; j <= i; ++j) ones[j] = 1;
    ASSERT_EQ(marks_of(y.values<Float16>().subspan(i * kSide, kSide)), ones) << "row " << i;
    ASSERT_EQ(dx[i], i % 5 * (5 - i % 5)) << "row " << i;
  }
}

TEST_F(Large, Scans) {
  Random random;
  const Array x = random.uniform(kFloat16, {1, 250, 3, 128}, -1, 1);
  const Array dt = random.uniform(kFloat16, {1, 250, 3}, 0, 1);
  const Array grouped = random.uniform(kFloat16, {1, 250, 1, 2}, -1, 1);
  const std::vector<float> A{-0.1F, -0.5F, -1};
  const auto scanning = [&](auto scan) {
    return [&, scan](const TensorView& input, std::int64_t n) -> Tensor {
      const Tensor B = repeated(grouped, n);
      return scan(SsdScanInputs{input, repeated(dt, n), A, B, B});
    };
  };
  expect_to_scale(
      x, copies_past_31_bits(x.size()),
      {{"forward", scanning([](const auto& in) { return ssd_scan(in).y; })},
       {"backward", scanning([](const auto& in) { return ssd_scan_backward(in.x, in).x; })}});
}

TEST_F(Large, Comparison) {
  const Comparison result = compare(Sparse(kUInt8, kLong, {{5, 2}, {k31 + 1, 3}}),
                                    Sparse(kUInt8, kLong, {{5, 1}, {k31 + 1, 1}}));
  EXPECT_EQ(result.worst_index, Dims{k31 + 1});
  EXPECT_DOUBLE_EQ(result.mere, 3 / (1 + 1e-7) / kLong);
}

}  // namespace
}  // namespace segbin::test
