#include "cpu/groups/reduce_kernels.h"

#include <algorithm>
#include <bit>
#include <type_traits>

#include "core/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/groups/reduce_kernels.cc"
#include <hwy/foreach_target.h>

#include "cpu/rows/columns-inl.h"

HWY_BEFORE_NAMESPACE();
namespace segbin::cpu::HWY_NAMESPACE {
namespace {

template <typename T>
const T* row_at(const PickedRows& rows, std::int64_t number) {
  return static_cast<const T*>(rows.first) + number * rows.stride;
}

/// Calls `combine(tag, weighted values, row, cell of the table)` for every vector of every row.
template <typename T, typename Combine>
HWY_INLINE void for_each_message(const RowsAndSlots& operands, const Combine& combine) {
  const auto [rows, slots, columns, runs, untyped_weights] = operands;
  const auto* weights = static_cast<const T*>(untyped_weights);
  const std::int64_t ahead = rows_ahead<T>(columns);
  for (std::int64_t i = 0; i < rows.list.count; ++i) {
    const T* row = row_at<T>(rows, rows.list.numbers[i]);
    const T* later_row = row_at<T>(rows, rows.list.later(i, ahead));
    std::int64_t cell = slots[i] * columns;
    for (std::int64_t left = columns, run = runs.first_end; left > 0;) {
      const T weight = std::is_integral_v<T> ? 1 : *weights++;
      for_each_vector<T>(
          run,
          [=](auto d, std::int64_t column) HWY_ATTR {
            auto values = hn::LoadU(d, row + column);
            if constexpr (!std::is_integral_v<T>) values = hn::Mul(values, hn::Set(d, weight));
            combine(d, values, i, cell + column);
          },
          [=](std::int64_t column) HWY_ATTR { fetch_line(later_row + column); });
      row += run;
      later_row += run;
      cell += run;
      left -= run;
      run = std::min(left, runs.width);
    }
  }
}

template <typename T>
HWY_FLATTEN void add_weighted(const RowsAndSlots& operands, void* table) {
  auto* const sums = static_cast<T*>(table);
  for_each_message<T>(operands, [=](auto d, auto values, std::int64_t, std::int64_t cell) HWY_ATTR {
    hn::StoreU(hn::Add(hn::LoadU(d, sums + cell), values), d, sums + cell);
  });
}

/// Asks for a later row of `rows`, and for its `indices`.
template <typename T>
HWY_INLINE void fetch_with_indices(const PickedRows& rows, const PickedRows& indices,
                                   std::int64_t i, std::int64_t columns) {
  constexpr std::int64_t kLine = core::kCacheLineBytes / sizeof(std::int64_t);
  const std::int64_t ahead = rows_ahead<std::int64_t>(columns);
  for (std::int64_t column = 0; column < columns; column += kLine) {
    fetch_line(row_at<T>(rows, rows.list.later(i, ahead)) + column);
    fetch_line(row_at<std::int64_t>(indices, indices.list.later(i, ahead)) + column);
  }
}

// This and `mask` are left to the compiler's vectoriser, as Highway cannot narrow a mask.
template <typename T>
void add_winners(const RowsAndSlots& operands, const PickedRows& indices,
                 const std::uint32_t* positions, void* table) {
  using Bits = hwy::MakeUnsigned<T>;
  const auto [rows, slots, columns, runs, untyped_weights] = operands;
  const auto* weights = static_cast<const T*>(untyped_weights);
  for (std::int64_t i = 0; i < rows.list.count; ++i) {
    fetch_with_indices<T>(rows, indices, i, columns);
    const T* const row = row_at<T>(rows, rows.list.numbers[i]);
    const auto* const index = row_at<std::int64_t>(indices, indices.list.numbers[i]);
    const std::int64_t position = positions[i];
    T* HWY_RESTRICT const sums = static_cast<T*>(table) + slots[i] * columns;
    for (std::int64_t column = 0, end = runs.first_end; column < columns;
         end = std::min(end + runs.width, columns)) {
      for (const T weight = *weights++; column < end; ++column) {
        // The product is cleared, not the row: zero times an infinite weight would be NaN.
        const Bits kept = Bits{0} - (index[column] == position);
        sums[column] += std::bit_cast<T>(std::bit_cast<Bits>(row[column] * weight) & kept);
      }
    }
  }
}

template <typename T>
HWY_FLATTEN void keep_extremes(const RowsAndSlots& operands, const std::uint32_t* positions,
                               bool is_min, void* table, void* index_table) {
  using Index = hwy::MakeSigned<T>;
  auto* const extremes = static_cast<T*>(table);
  auto* const indices = static_cast<Index*>(index_table);
  // Flipping these bits reverses the order of values, so one loop serves both extremes.
  const Index flipped_bits = !is_min ? 0 : std::is_integral_v<T> ? -1 : hwy::LimitsMin<Index>();
  const auto combine = [=](auto d, auto values, std::int64_t i, std::int64_t cell) HWY_ATTR {
    const hn::RebindToSigned<decltype(d)> di;
    const auto flip = hn::BitCast(d, hn::Set(di, flipped_bits));
    const auto best = hn::LoadU(d, extremes + cell);
    auto wins = hn::Gt(hn::Xor(values, flip), hn::Xor(best, flip));
    if constexpr (!std::is_integral_v<T>) {
      wins = hn::Or(wins, hn::AndNot(hn::IsNaN(best), hn::IsNaN(values)));
    }
    hn::StoreU(hn::IfThenElse(wins, values, best), d, extremes + cell);
    const auto position = hn::Set(di, static_cast<Index>(positions[i]));
    hn::StoreU(hn::IfThenElse(hn::RebindMask(di, wins), position, hn::LoadU(di, indices + cell)),
               di, indices + cell);
  };
  for_each_message<T>(operands, combine);
}

template <typename T>
HWY_FLATTEN void divide_by_sizes(const core::Groups& groups, core::Range range,
                                 std::int64_t columns, void* table) {
  auto* row = static_cast<T*>(table);
  for (std::int64_t group = range.first; group < range.end(); ++group, row += columns) {
    const auto size = static_cast<T>(std::max<std::int64_t>(groups.size_of(group), 1));
    for_each_vector<T>(columns, [=](auto d, std::int64_t column) HWY_ATTR {
      hn::StoreU(hn::Div(hn::LoadU(d, row + column), hn::Set(d, size)), d, row + column);
    });
  }
}

template <typename T>
void mask(const PickedRows& rows, const PickedRows& indices, const std::uint32_t* positions,
          std::int64_t columns, void* masked) {
  auto* HWY_RESTRICT to = static_cast<T*>(masked);
  for (std::int64_t i = 0; i < rows.list.count; ++i, to += columns) {
    fetch_with_indices<T>(rows, indices, i, columns);
    const T* const row = row_at<T>(rows, rows.list.numbers[i]);
    const auto* const index = row_at<std::int64_t>(indices, indices.list.numbers[i]);
    const std::int64_t position = positions[i];
    for (std::int64_t column = 0; column < columns; ++column) {
      const T value = row[column];
      to[column] = index[column] == position ? value : 0;
    }
  }
}

template <typename T>
HWY_FLATTEN void add_dots(const PickedRows& near, const PickedRows& far, std::int64_t heads,
                          std::int64_t length, void* table) {
  const hn::ScalableTag<T> full;
  const std::int64_t ahead = rows_ahead<T>(heads * length);
  auto* dots = static_cast<T*>(table);
  for (std::int64_t i = 0; i < far.list.count; ++i) {
    const T* a = row_at<T>(near, near.list.numbers[i]);
    const T* b = row_at<T>(far, far.list.numbers[i]);
    const T* later = row_at<T>(far, far.list.later(i, ahead));
    for (std::int64_t head = 0; head < heads; ++head, a += length, b += length, later += length) {
      auto lanes = hn::Zero(full);
      T sum = 0;
      for_each_vector<T>(
          length,
          [&](auto d, std::int64_t column) HWY_ATTR {
            const auto left = hn::LoadU(d, a + column);
            const auto right = hn::LoadU(d, b + column);
            if constexpr (hn::MaxLanes(decltype(d)()) == kLanes<T>) {
              lanes = hn::MulAdd(left, right, lanes);
            } else {
              sum += hn::GetLane(hn::SumOfLanes(d, hn::Mul(left, right)));
            }
          },
          [=](std::int64_t column) HWY_ATTR { fetch_line(later + column); });
      *dots++ += sum + hn::GetLane(hn::SumOfLanes(full, lanes));
    }
  }
}

template <typename T>
constexpr ReduceKernels kFloatKernels{keep_extremes<T>,   add_weighted<T>, add_winners<T>,
                                      divide_by_sizes<T>, mask<T>,         add_dots<T>};

template <typename T>
constexpr ReduceKernels kIntegerKernels{keep_extremes<T>, nullptr, nullptr,
                                        nullptr,          nullptr, nullptr};

const ReduceKernels& reduce_kernels(DType dtype) {
  if (dtype == DType::kInt32) return kIntegerKernels<std::int32_t>;
  if (dtype == DType::kInt64) return kIntegerKernels<std::int64_t>;
  return dtype == DType::kFloat32 ? kFloatKernels<float> : kFloatKernels<double>;
}

}  // namespace
}  // namespace segbin::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace segbin::cpu {

const ReduceKernels& reduce_kernels(DType dtype) { return SEGBIN_DISPATCH(reduce_kernels)(dtype); }

}  // namespace segbin::cpu
#endif
