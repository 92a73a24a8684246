// Statistics by segment, by bin and in pieces, past 2^31 elements.
#include <gtest/gtest.h>
#include <sys/mman.h>

#include <algorithm>
#include <functional>
#include <iterator>
#include <span>
#include <thread>
#include <vector>

#include "reference/reducers.h"
#include "stress/large.h"

namespace segbin::test {
namespace {

using enum Reduce;

constexpr OutOfRange kDrop = OutOfRange::kDrop;

void on_both_engines(const std::function<void()>& body) {
  const ScopedTuning scope;
  for (const core::Engine engine : {core::Engine::kStream, core::Engine::kGrouped}) {
    SCOPED_TRACE(engine == core::Engine::kStream ? "stream" : "grouped");
    core::tuning().engine = engine;
    body();
  }
}

/// Out of range but for `kept`. Rows that are dropped take little time, whatever the reducer.
Tensor few_ids(std::int64_t size, const Marks& kept) {
  Tensor ids(kUInt8, {size});
  const std::span<std::uint8_t> all = ids.values<std::uint8_t>();
  std::ranges::fill(all, 255);
  for (const auto& [position, id] : kept) all[position] = static_cast<std::uint8_t>(id);
  return ids;
}

/// A few rows around 2^31, which the reference reduces without the rest.
class FewRows {
 public:
  FewRows(const Array& ids, const Array& values)
      : ids_(ids),
        values_(values),
        all_ids_(few_ids(kLong, spread(ids))),
        all_values_(kFloat32, kLong, spread(values)) {}

  void expect_right(const std::vector<Reduce>& reduces, Reduction how = {kSum}) const {
    std::vector<Statistic> statistics(reduces.size());
    for (std::size_t i = 0; i < reduces.size(); ++i) statistics[i] = {reduces[i]};
    const Sparse missing(kBool, kLong, how.missing ? spread(*how.missing) : Marks());
    SegmentReduceOptions options{.out_of_range = kDrop, .skip_nan = how.skip_nan};
    if (how.missing) options.missing = missing.reshaped({kLong});
    const std::vector<Tensor> results =
        segment_reduce_several(all_values_, all_ids_, 3, statistics, options);
    for (std::size_t i = 0; i < reduces.size(); ++i) {
      how.reduce = reduces[i];
      Expected expected = reduced({values_.shape(), ids_, 3, 0}, values_, how);
      if (how.reduce == kArgMax || how.reduce == kArgMin)
        expected = Expected(in_the_whole(expected.low));
      EXPECT_TRUE(matches(to_array(results[i]), expected)) << name_of(how.reduce);
    }
  }

  void expect_right_index(Reduce reduce) const {
    const Tensor index(kInt64, {3});
    segment_reduce(all_values_, all_ids_, 3,
                   {.reduce = reduce, .index = index, .out_of_range = kDrop});
    const Array expected = positions_of({values_.shape(), ids_, 3, 0}, values_, {reduce});
    EXPECT_TRUE(matches(to_array(index), Expected(in_the_whole(expected)))) << name_of(reduce);
  }

 private:
  static constexpr std::int64_t kPositions[] = {5, k31 - 1, k31, k31 + 1, kLong - 2, kLong - 1};

  static Marks spread(const Array& array) {
    Marks marks;
    for (std::int64_t i = 0; i < array.size(); ++i) marks[kPositions[i]] = array[i];
    return marks;
  }

  static Array in_the_whole(Array positions) {
    for (std::int64_t i = 0; i < positions.size(); ++i) {
      if (positions[i] >= 0) positions.set(i, kPositions[static_cast<int>(positions[i])]);
    }
    return positions;
  }

  Array ids_;
  Array values_;
  Tensor all_ids_;
  Sparse all_values_;
};

// A quantile takes fewer than 2^31 rows.
TEST_F(Large, EveryReducerOfMoreThan2To31Rows) {
  const FewRows rows(ints({0, 0, 1, 0, 1, 1}), floats({2, -3, 4, 7, -1, 6}));
  std::vector<Reduce> reduces;
  std::ranges::copy_if(all_reductions(), std::back_inserter(reduces), can_merge);
  on_both_engines([&] {
    rows.expect_right(reduces);
    rows.expect_right_index(kLast);
  });
}

TEST_F(Large, GapsInMoreThan2To31Rows) {
  const FewRows rows(ints({0, 0, 1, 0, 1, 1}), floats({2, -3, kNaN, 7, 1, 6}));
  const Array missing = Array::of(kBool, {0, 0, 0, 1, 0, 0});
  on_both_engines([&] {
    rows.expect_right({kCount, kArgMax, kMean},
                      {.reduce = kSum, .skip_nan = true, .missing = missing});
  });
}

TEST_F(Large, OneSegmentOfMoreThan2To31Elements) {
  const Sparse ids(kUInt8, kLong, {});
  const std::uint8_t brightest = 255;
  EXPECT_EQ(marks_of(segment_mean({&brightest, {kLong}, {0}}, ids, 1)), Marks({{0, 255}}));

  const Sparse data(kFloat32, kLong, {{5, 0x1p15L}, {k31, kNaN}, {kLong - 1, -0x1p15L}});
  const Statistic wanted[] = {{kCount}, {kVar}};
  const std::vector<Tensor> results =
      segment_reduce_several(data, ids, 1, wanted, {.skip_nan = true});
  EXPECT_EQ(marks_of(results[0]), Marks({{0, kLong - 1}}));
  EXPECT_FLOAT_EQ(results[1].values<float>()[0], static_cast<float>(0x1p31 / (kLong - 1)));
}

TEST_F(Large, AxesOfMoreThan2To31ElementsBetweenThem) {
  constexpr std::int64_t kThird = kLong / 3;
  static_assert(3 * kThird == kLong);
  const Sparse flat(kUInt8, kLong, {{5, 1}, {k31, 2}, {kLong - 1, 3}});
  const TensorView x = flat.reshaped({3, kThird});
  EXPECT_EQ(marks_of(segment_reduce(x, x, 4, {.reduce = kArgMax, .axis = {0, 1}})),
            Marks({{1, 5}, {2, k31}, {3, kLong - 1}}));
  EXPECT_EQ(marks_of(segment_sum(x, x, 4, {.axis = 1})), Marks({{1, 1}, {10, 2}, {11, 3}}));
  EXPECT_EQ(marks_of(bincount(x, {.length = 4, .axis = Axes::all()})),
            Marks({{0, kLong - 3}, {1, 1}, {2, 1}, {3, 1}}));
  EXPECT_EQ(marks_of(histogram(x, Bins::equal(3, 1, 4), {.axis = 1})),
            Marks({{0, 1}, {7, 1}, {8, 1}}));
}

TEST_F(Large, StatisticsOfWideRows) {
  const Array rows = Random().uniform(kFloat16, {63, 1000}, -2, 2);
  const auto reducing = [](const SegmentReduceOptions& options) -> Scalable {
    return [=](const TensorView& x, std::int64_t n) {
      return segment_reduce(x, repeated_ids({std::vector<int>(63)}, 1, n), n, options);
    };
  };
  expect_to_scale(rows, copies_past_31_bits(rows.size()),
                  {{"median", reducing({.reduce = kMedian})},
                   {"exact sum", reducing({.exact = true})},
                   {"variance", reducing({.reduce = kVar, .skip_nan = true})}});
}

TEST_F(Large, QuantilesOfNarrowRows) {
  constexpr std::int64_t kRows = k31 / 4 + 1025;
  const Tensor ids = few_ids(kRows, {{1, 0}, {k31 / 4, 0}, {kRows - 1, 0}});
  const Sparse data(kUInt8, 4 * kRows, {{7, 1}, {k31 + 3, 5}, {4 * kRows - 1, 9}});
  const SegmentReduceOptions options{
      .reduce = kQuantile, .out_of_range = kDrop, .q = std::vector{0.25, 1.0}};
  on_both_engines([&] {
    EXPECT_EQ(marks_of(segment_reduce(data.reshaped({kRows, 4}), ids, 1, options)),
              Marks({{3, 3}, {7, 9}}));
  });
}

TEST_F(Large, OffsetsUpTo2To31) {
  constexpr std::int64_t kRows = k31 - 1;
  const Segments segments = Segments::from_offsets(std::vector{kRows - 3, kRows - 2, kRows});
  const Sparse data(kFloat32, 3 * kRows,
                    {{3 * kRows - 9, 1}, {3 * kRows - 4, 2}, {3 * kRows - 1, 4}});
  EXPECT_EQ(marks_of(segments.order()), Marks({{0, kRows - 3}, {1, kRows - 2}, {2, kRows - 1}}));
  on_both_engines([&] {
    EXPECT_EQ(marks_of(segment_sum(data.reshaped({kRows, 3}), segments)), Marks({{0, 1}, {5, 6}}));
  });
}

TEST_F(Large, ExtremesOfMoreThan2To31Segments) {
  const std::vector<std::int64_t> ids{k31, 0, kLong - 1, k31};
  const std::vector<std::uint8_t> values{1, 2, 4, 8};
  EXPECT_EQ(marks_of(segment_reduce(values, ids, std::nullopt, {.reduce = kMax})),
            Marks({{0, 2}, {k31, 8}, {kLong - 1, 4}}));
}

TEST_F(Large, BinsOfMoreThan2To31Points) {
  const Sparse x(kUInt8, kLong, {{5, 1}, {k31, 1}, {k31 + 1, 1}, {kLong - 1, 2}});
  const Sparse values(kFloat32, kLong,
                      {{5, -0x1p80L}, {k31, 3}, {k31 + 1, 0x1p80L}, {kLong - 1, 4}});
  const Bins bins = Bins::equal(2, 1, 3);
  const Coordinate line[] = {{x, bins}};
  const Coordinate plane[] = {{x, bins}, {x, bins}};
  EXPECT_EQ(marks_of(binned_reduce(line, values, {.reduce = kArgMax})),
            Marks({{0, k31 + 1}, {1, kLong - 1}}));
  const Statistic wanted[] = {{kMin}, {kLast}};
  EXPECT_EQ(marks_of(binned_reduce_several(line, values, wanted)[1]),
            Marks({{0, 0x1p80L}, {1, 4}}));
  EXPECT_EQ(marks_of(histogramdd(plane, {.weights = values, .exact = true})),
            Marks({{0, 3}, {3, 4}}));
  EXPECT_EQ(marks_of(bincount(x, {.weights = values, .length = 3, .mask = x, .exact = true})),
            Marks({{1, 3}, {2, 4}}));
  EXPECT_EQ(marks_of(value_range(x)), Marks({{1, 2}}));
  EXPECT_EQ(infer_num_segments(x), 3);
}

TEST_F(Large, BinIdsOfMoreThan2To31Values) {
  const Sparse x(kUInt8, kLong, {{5, 1}, {k31, 2}, {kLong - 1, 9}});
  const GuardedPages pages(kLong * sizeof(std::int64_t));
  const std::span ids(reinterpret_cast<std::int64_t*>(pages.bytes().data()), kLong);
  constexpr std::int64_t kKept = 1 << 20;
  {
    // The result would fill the machine, so all but its two ends are thrown away as they come.
    const std::span middle = ids.subspan(kKept, k31 - 2 * kKept);
    const std::jthread discarding([&](const std::stop_token& stop) {
      while (!stop.stop_requested()) madvise(middle.data(), middle.size_bytes(), MADV_DONTNEED);
    });
    bin_ids(x, Bins::equal(3, 0, 3), {.out = ids});
  }
  EXPECT_EQ(marks_of(ids.first(kKept)), Marks({{5, 1}}));
  EXPECT_EQ(marks_of(ids.subspan(k31)), Marks({{0, 2}, {kLong - 1 - k31, -1}}));
}

TEST_F(Large, KeysOfMoreThan2To31Elements) {
  constexpr std::int64_t kRows = k31 / 1024 + 5;
  const Sparse keys(kUInt8, kRows * 1024, {{k31 + 3, 7}, {kRows * 1024 - 1, 9}});
  const Factorization found = factorize(keys.reshaped({kRows, 1024}), {.sort = true});
  EXPECT_EQ(marks_of(found.ids), Marks({{k31 / 1024, 2}, {kRows - 1, 1}}));
  EXPECT_EQ(marks_of(found.uniques), Marks({{2047, 9}, {2051, 7}}));
}

TEST_F(Large, PartialResultsOfMoreThan2To31Segments) {
  const Combiner combiner = Combiner::for_segment_reduce(kFloat16);
  ASSERT_EQ(combiner.field_dtypes(), std::vector{kFloat32});
  const Tensor sums(kFloat32, {kLong});
  const MutableTensorView partial[] = {sums};
  combiner.start(partial);
  const Array values = Array::of(kFloat16, {1, 2, 4});
  combiner.add(partial, view_of(values), std::vector{k31, k31 - 1, kLong - 1});
  const Sparse others(kFloat32, kLong, {{5, 8}, {k31, 16}});
  const TensorView later[] = {others};
  combiner.merge(partial, later);
  const TensorView whole[] = {sums};
  EXPECT_EQ(marks_of(combiner.finish(whole)),
            Marks({{5, 8}, {k31 - 1, 2}, {k31, 17}, {kLong - 1, 4}}));
}

TEST_F(Large, PiecesThatStartPast2To31) {
  const Combiner combiner = Combiner::for_segment_reduce(kFloat32, {.reduce = kArgMax});
  on_both_engines([&] {
    std::vector<Tensor> fields;
    for (const DType dtype : combiner.field_dtypes()) fields.emplace_back(dtype, Dims{2});
    const std::vector<MutableTensorView> partial(fields.begin(), fields.end());
    const std::vector ids{0, 1, 0};
    combiner.start(partial);
    combiner.add(partial, std::vector{1.F, 2.F, 4.F}, ids, {.first_position = k31 - 1});
    combiner.add(partial, std::vector{4.F, 3.F, 0.F}, ids, {.first_position = 4 * k31});
    EXPECT_EQ(marks_of(combiner.finish(std::vector<TensorView>(fields.begin(), fields.end()))),
              Marks({{0, k31 + 1}, {1, 4 * k31 + 1}}));
  });
}

}  // namespace
}  // namespace segbin::test
