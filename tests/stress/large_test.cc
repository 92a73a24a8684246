// Counts, sums, graphs and scans past 2^31 elements.
#include "stress/large.h"

#include <gtest/gtest.h>

#include <limits>
#include <vector>

namespace segbin::test {
namespace {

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
       {"reversed", [&](auto& x, auto n) { return aggregate(x, graph(n).reversed()); }},
       {"weights", [&](auto& x, auto n) { return aggregate_weight_backward(x, x, graph(n)); }}});
}

TEST_F(Large, BagsOfRowsPast2To31Elements) {
  constexpr std::int64_t kRows = k31 / 1024 + 5;
  const Sparse table(kFloat32, kRows * 1024, {{3, 1}, {k31 + 3, 2}, {kRows * 1024 - 1, 4}});
  const std::vector<std::int64_t> sources{kRows - 1, k31 / 1024, 0};
  const Graph bags = Graph::from_offsets(sources, std::vector{0, 1, 3}, kRows);
  EXPECT_EQ(marks_of(aggregate(table.reshaped({kRows, 1024}), bags)),
            Marks({{1023, 4}, {1027, 3}}));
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
  const Array documents = random.ids(kInt32, {1, 250}, 3, Ids::kSorted);
  const std::vector<float> A{-0.1F, -0.5F, -1};
  const auto scanning = [&](auto scan) {
    return [&, scan](const TensorView& input, std::int64_t n) -> Tensor {
      const Tensor B = repeated(grouped, n);
      const Tensor seq_idx = repeated(documents, n);
      return scan(SsdScanInputs{input, repeated(dt, n), A, B, B, {}, {}, seq_idx});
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
  const Comparison flawless{0, 0, result.threshold, true, Dims{kLong}};
  EXPECT_DOUBLE_EQ(merge_comparisons(result, kLong, flawless, 3 * kLong).mere, result.mere / 4);
}

}  // namespace
}  // namespace segbin::test
