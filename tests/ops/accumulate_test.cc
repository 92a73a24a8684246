// Adding a few rows to a large table costs time for those rows alone: any access to the pages of
// the others faults.
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <span>

#include "segbin/segbin.h"
#include "support/checks.h"
#include "support/segment_calls.h"

namespace segbin::test {
namespace {

constexpr std::int64_t kTableRows = 1 << 20;
constexpr std::int64_t kUsedRows = 5;
constexpr std::int64_t kIds = 60;

/// The used rows are far apart, and include the first and the last.
std::int64_t far_row(Number row) { return row * (kTableRows - 1) / (kUsedRows - 1); }

Array far_ids(Array ids) {
  for (std::int64_t i = 0; i < ids.size(); ++i) ids.set(i, far_row(ids[i]));
  return ids;
}

/// `large` must do to the used rows of a table of `shape` what `small` does to its `out`.
testing::AssertionResult touches_only_its_rows(const TestCall& small, const TestCall& large,
                                               const Dims& shape) {
  const Array& start = *small.out;
  const std::int64_t row_bytes = std::ssize(start.bytes()) / kUsedRows;
  const GuardedPages pages(kTableRows * row_bytes);
  std::span<std::byte> rows[kUsedRows];
  for (int row = 0; row < kUsedRows; ++row) {
    rows[row] = pages.bytes().subspan(far_row(row) * row_bytes, row_bytes);
  }
  pages.allow_only(rows);

  const PlacedCall placed(large, std::nullopt, Edge::kEnd);
  const Views views{placed.views().inputs, {{pages.bytes().data(), start.dtype(), shape}}};
  for (const int threads : {1, 2, 8}) {
    const std::size_t scratch = large.plan(views, {threads}).scratch_bytes;
    if (scratch >= kTableRows)
      return testing::AssertionFailure() << "plans " << scratch << " bytes";
    Array result = start;
    const auto row_of_result = [&](int row) { return result.address(0) + row * row_bytes; };
    for (int row = 0; row < kUsedRows; ++row) {
      std::copy_n(row_of_result(row), row_bytes, rows[row].begin());
    }
    large.run(views, {threads});
    for (int row = 0; row < kUsedRows; ++row) std::ranges::copy(rows[row], row_of_result(row));
    if (auto right = matches(result, small.expected()); !right) return right << " in " << large;
  }
  return testing::AssertionSuccess();
}

TEST(Accumulate, TouchesOnlyTheRowsOfAReduction) {
  Random random;
  const Array ids = random.ids(kInt32, {kIds}, kUsedRows);
  for (const ReducerReference& reducer : reducer_references()) {
    if (!reducer.can_accumulate) continue;
    for (const DType dtype : kDataTypes) {
      for (const DType result_dtype : reducer.result_dtypes(dtype)) {
        for (const int width : {1, 40}) {
          const Array data = random.values(dtype, {kIds, width});
          const Reduction reduction{
              .reduce = reducer.reduce,
              .precise = random.one_in(2),
              .start = random.uniform(result_dtype, {kUsedRows, width}, 1, 99)};
          EXPECT_TRUE(touches_only_its_rows(ByIds{ids, kUsedRows}.reduce(data, reduction),
                                            ByIds{far_ids(ids), kTableRows}.reduce(data, reduction),
                                            {kTableRows, width}));
        }
      }
    }
  }
}

TEST(Accumulate, TouchesOnlyTheRowsOfASegmentSum) {
  Random random;
  for (const DType dtype : kDataTypes) {
    for (const bool precise : {false, true}) {
      const SegmentSum small{.data = random.values(dtype, {kIds, 3}),
                             .ids = random.ids(kInt64, {kIds}, kUsedRows),
                             .segments = kUsedRows,
                             .out = random.values(dtype, {kUsedRows, 3}),
                             .accumulate = true,
                             .precise = precise};
      SegmentSum large = small;
      large.ids = far_ids(small.ids);
      large.segments = kTableRows;
      EXPECT_TRUE(touches_only_its_rows(small, large, {kTableRows, 3}));
    }
  }
}

TEST(Accumulate, TouchesOnlyTheBinsOfABincount) {
  Random random;
  for (const DType dtype : {kInt32, kInt64, kFloat32, kFloat64}) {
    const std::optional<Array> choices[] = {
        std::nullopt, random.values(kInt16, {kIds}),
        is_float(dtype) ? random.values(kFloat32, {kIds}) : random.mask(kBool, {kIds})};
    for (const std::optional<Array>& weights : choices) {
      const Bincount small{.x = random.ids(kInt32, {kIds}, kUsedRows),
                           .weights = weights,
                           .out = random.uniform(dtype, {kUsedRows}, 0, 1000),
                           .accumulate = true};
      Bincount large = small;
      large.x = far_ids(small.x);
      EXPECT_TRUE(touches_only_its_rows(small, large, {kTableRows}));
    }
  }
}

TEST(Accumulate, TouchesOnlyTheCellsOfAConfusionMatrix) {
  constexpr std::int64_t kClasses = 1 << 10;
  Random random;
  const Bincount cells{.x = random.ids(kInt32, {kIds}, kUsedRows),
                       .out = random.uniform(kInt64, {kUsedRows}, 0, 1000),
                       .accumulate = true};
  ConfusionMatrix pairs{
      .target = cells.x, .prediction = cells.x, .classes = kClasses, .accumulate = true};
  for (std::int64_t i = 0; i < kIds; ++i) {
    const std::lldiv_t cell = std::lldiv(far_row(cells.x[i]), kClasses);
    pairs.target.set(i, cell.quot);
    pairs.prediction.set(i, cell.rem);
  }
  EXPECT_TRUE(touches_only_its_rows(cells, pairs, {kClasses, kClasses}));
}

TEST(Accumulate, LeavesALargeTableAsItWasAfterABadIdOrAnOverflow) {
  const Array table(kInt32, {50'000}, kInt32Max - 2);
  const auto counting = [&](const Array& x) {
    return Bincount{.x = x, .out = table, .accumulate = true};
  };
  EXPECT_TRUE(is_refused(counting(ints({7, 9, 9, 9})), kCountOverflow, {"int32"}));
  EXPECT_TRUE(is_refused(counting(ints({7, 9, -1})), kIdOutOfRange, {"x[2]"}));
  EXPECT_TRUE(is_refused(SegmentSum{.data = ints({1, 1}),
                                    .ids = ints({7, 50'000}),
                                    .segments = 50'000,
                                    .out = table,
                                    .accumulate = true},
                         kIdOutOfRange, {"segment_ids[1]"}));
}

TEST(Accumulate, TouchesOnlyTheRowsOfOffsetsThatAreNotEmpty) {
  const GuardedPages pages(kTableRows * sizeof(float));
  const std::span<std::byte> last[] = {pages.bytes().last(sizeof(float))};
  pages.allow_only(last);
  std::vector<int> offsets(kTableRows + 1);
  offsets.back() = 2;
  const MutableTensorView table(pages.bytes().data(), kFloat32, {kTableRows});
  table.values<float>().back() = 4;
  segment_sum(std::vector{1.F, 2.F}, Segments::from_offsets(offsets),
              {.out = table, .accumulate = true});
  EXPECT_EQ(table.values<float>().back(), 7);
}

}  // namespace
}  // namespace segbin::test
