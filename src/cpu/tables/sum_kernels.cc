#include "cpu/tables/sum_kernels.h"

#include <algorithm>
#include <bit>
#include <type_traits>

#include "core/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/tables/sum_kernels.cc"
#include <hwy/foreach_target.h>

#include "cpu/rows/columns-inl.h"

HWY_BEFORE_NAMESPACE();
namespace segbin::cpu::HWY_NAMESPACE {
namespace {

using core::HWY_NAMESPACE::load_as;

/// `fetch`, if there is one, is called as by `for_each_vector`.
template <typename T, typename Sum, typename... Fetch>
HWY_INLINE void add_row(const T* row, Sum* sums, std::int64_t columns, const Fetch&... fetch) {
  const auto add = [=](auto d, std::int64_t column) HWY_ATTR {
    hn::StoreU(hn::Add(hn::LoadU(d, sums + column), load_as(d, row + column)), d, sums + column);
  };
  for_each_vector<Sum>(columns, add, fetch...);
}

/// Adds the rows at `order[kIndex]...`, in that order. Memory serves several rows at once faster
/// than one, and the sums are loaded and stored only once.
template <int... kIndex, typename T, typename Sum>
HWY_INLINE void add_rows(const T* rows, std::int64_t row_stride, const std::uint32_t* order,
                         Sum* sums, std::int64_t columns) {
  const T* const row[] = {rows + order[kIndex] * row_stride...};
  for_each_vector<Sum>(columns, [&](auto d, std::int64_t column) HWY_ATTR {
    auto sum = hn::LoadU(d, sums + column);
    ((sum = hn::Add(sum, load_as(d, row[kIndex] + column))), ...);
    hn::StoreU(sum, d, sums + column);
  });
}

/// The hardware follows a long row by itself, and prefetching it costs 5% where it is in the cache.
template <typename T, typename Sum>
HWY_FLATTEN void add_long_groups(const PlainRows& plain, const core::Groups& groups,
                                 core::Range range, const Table& table) {
  const T* const rows = plain.row<T>(0);
  const std::int64_t row_stride = plain.stride;
  const std::int64_t columns = table.columns;
  const std::int64_t table_stride = table.slot_stride / sizeof(Sum);
  auto* sums = table.cells<Sum>(0, 0);
  const std::uint32_t* next = groups.order + groups.starts[range.first];
  for (std::int64_t group = range.first; group < range.end(); ++group, sums += table_stride) {
    const std::uint32_t* const end = groups.order + groups.starts[group + 1];
    for (; end - next >= 4; next += 4) add_rows<0, 1, 2, 3>(rows, row_stride, next, sums, columns);
    for (; end - next >= 2; next += 2) add_rows<0, 1>(rows, row_stride, next, sums, columns);
    if (next < end) add_rows<0>(rows, row_stride, next++, sums, columns);
  }
}

template <typename T, typename Sum>
HWY_FLATTEN void add_wide(const Addends addends, const Table table) {
  const PlainRows& rows = addends.rows;
  for (std::int64_t i = 0; i < rows.list.count; ++i) {
    addends.next_keys.fetch(i);
    add_row(rows.row<T>(rows.list[i]), table.cells<Sum>(addends.slots[i], 0), table.columns);
  }
}

/// For rows of a few whole vectors, to which a loop over the columns would add half as much again.
template <typename T, int kColumns>
HWY_FLATTEN void add_vectors(const Addends addends, T* table) {
  const PlainRows& rows = addends.rows;
  for (std::int64_t i = 0; i < rows.list.count; ++i) {
    addends.next_keys.fetch(i);
    add_row(rows.row<T>(rows.list[i]), table + std::int64_t{addends.slots[i]} * kColumns, kColumns);
  }
}

/// For rows of one vector with `kColumns` lanes, in a table with no gaps.
template <typename T, int kColumns, bool kIsPicked>
void add_narrow(const Addends addends, T* table) {
  const hn::CappedTag<T, kColumns> d;
  const T* const rows = addends.rows.row<T>(addends.rows.list.first);
  const std::int64_t count = addends.rows.list.count;
  const std::uint32_t* const slots = addends.slots;
  const Lookahead next_keys = addends.next_keys;
  const Lookahead next_rows = addends.next_rows;
  const auto row = [&](std::int64_t i) HWY_ATTR {
    return hn::LoadU(d,
                     rows + (kIsPicked ? addends.rows.list.numbers[i] : i) * addends.rows.stride);
  };
  const auto sums = [&](std::int64_t i) { return table + std::int64_t{slots[i]} * kColumns; };
  const auto add = [&](hn::Vec<decltype(d)> values, T* to)
                       HWY_ATTR { hn::StoreU(hn::Add(hn::LoadU(d, to), values), d, to); };

  if (addends.has_long_runs) {
    for (std::int64_t i = 0; i < count;) {
      T* const to = sums(i);
      auto sum = hn::LoadU(d, to);
      for (const std::uint32_t slot = slots[i]; i < count && slots[i] == slot; ++i) {
        next_keys.fetch(i);
        next_rows.fetch(i);
        sum = hn::Add(sum, row(i));
      }
      hn::StoreU(sum, d, to);
    }
    return;
  }

  // A batch is loaded before its first sum is stored, as a load that follows a store may have to
  // wait for that store's address: 0.73 against 1.15 ns a row on Ice Lake.
  constexpr int kBatch = 8;
  constexpr int kFetchEvery = std::clamp<int>(32 / (kColumns * sizeof(T)), 1, kBatch);
  const bool looks_ahead = next_keys.has_input() || next_rows.has_input();
  std::int64_t i = 0;
  for (; i + kBatch <= count; i += kBatch) {
    if (looks_ahead) {
      next_keys.fetch(i);
      next_keys.fetch(i + kBatch / 2);
      for (int k = 0; k < kBatch; k += kFetchEvery) next_rows.fetch(i + k);
    }
    T* to[kBatch];
    hn::Vec<decltype(d)> values[kBatch];
    for (int k = 0; k < kBatch; ++k) {
      to[k] = sums(i + k);
      values[k] = row(i + k);
    }
    for (int k = 0; k < kBatch; ++k) add(values[k], to[k]);
  }
  for (; i < count; ++i) add(row(i), sums(i));
}

template <typename T, typename Sum, int kColumns = 4 * kLanes<Sum>>
void add(const Addends& addends, const Table& table) {
  if constexpr (!std::is_same_v<T, Sum> || kColumns == 0) {
    add_wide<T, Sum>(addends, table);
  } else if (table.columns != kColumns || table.slot_stride != kColumns * sizeof(T)) {
    add<T, Sum, kColumns / 2>(addends, table);
  } else if constexpr (kColumns > kLanes<T>) {
    add_vectors<T, kColumns>(addends, table.cells<T>(0, 0));
  } else {
    const auto kernel = addends.rows.list.numbers != nullptr ? add_narrow<T, kColumns, true>
                                                             : add_narrow<T, kColumns, false>;
    kernel(addends, table.cells<T>(0, 0));
  }
}

template <typename T, typename Sum>
HWY_FLATTEN void add_groups(const PlainRows& plain, const core::Groups& groups, core::Range range,
                            const Table& table) {
  const std::int64_t columns = table.columns;
  if (columns * sizeof(T) >= 1024) return add_long_groups<T, Sum>(plain, groups, range, table);
  const T* const rows = plain.row<T>(0);
  const std::int64_t row_stride = plain.stride;
  const std::int64_t table_stride = table.slot_stride / sizeof(Sum);
  const std::uint32_t* const order = groups.order;
  const std::int64_t last = std::int64_t{groups.starts[groups.count]} - 1;
  const std::int64_t ahead = rows_ahead<T>(columns);
  auto* sums = table.cells<Sum>(0, 0);
  std::int64_t i = groups.starts[range.first];
  for (std::int64_t group = range.first; group < range.end(); ++group, sums += table_stride) {
    for (const std::int64_t end = groups.starts[group + 1]; i < end; ++i) {
      const T* const row = rows + order[i] * row_stride;
      // An early touch has the row's page looked up by the time that its other lines are fetched.
      fetch_line(rows + order[std::min(i + 3 * ahead, last)] * row_stride);
      const T* const later_row = rows + order[std::min(i + ahead, last)] * row_stride;
      add_row(row, sums, columns,
              [=](std::int64_t column) HWY_ATTR { fetch_line(later_row + column); });
    }
  }
}

template <typename T, typename Sum, int kColumns, bool kIsWeighted>
HWY_FLATTEN void add_groups_in_registers(const PlainRows plain, const GroupedRows grouped,
                                         const Table table) {
  constexpr int kWidth = std::min<int>(std::bit_floor(unsigned{kColumns}), kLanes<Sum>);
  constexpr int kVectors = kColumns / kWidth;
  constexpr bool kHasTail = kColumns % kWidth != 0;
  static_assert(kColumns % kWidth <= 1);
  constexpr std::int64_t kAhead = 32;
  const hn::CappedTag<Sum, kWidth> d;
  const hn::CappedTag<Sum, 1> d1;
  const std::uint32_t* const order = grouped.groups.order;
  const std::uint32_t* const starts = grouped.groups.starts;
  const auto* const weights = static_cast<const Sum*>(grouped.weights);
  const std::int64_t last_ahead = std::int64_t{starts[grouped.groups.count]} - kAhead;
  std::int64_t i = starts[grouped.range.first];
  for (std::int64_t slot = 0; slot < grouped.range.size; ++slot) {
    Sum* const sums = table.cells<Sum>(slot, 0);
    hn::Vec<decltype(d)> totals[kVectors];
    for (int k = 0; k < kVectors; ++k) totals[k] = hn::LoadU(d, sums + k * kWidth);
    auto tail = hn::LoadU(d1, sums + kColumns - 1);
    for (const std::int64_t end = starts[grouped.range.first + slot + 1]; i < end; ++i) {
      if (i < last_ahead) {
        fetch_line(plain.row<T>(order[i + kAhead]));
        if constexpr (kIsWeighted) fetch_line(weights + grouped.weight_order[i + kAhead]);
      }
      const T* const row = plain.row<T>(order[i]);
      const auto term = [&](auto tag, int column) HWY_ATTR {
        if constexpr (kIsWeighted) {
          return hn::Mul(load_as(tag, row + column),
                         hn::Set(tag, weights[grouped.weight_order[i]]));
        } else {
          return load_as(tag, row + column);
        }
      };
      for (int k = 0; k < kVectors; ++k) totals[k] = hn::Add(totals[k], term(d, k * kWidth));
      if constexpr (kHasTail) tail = hn::Add(tail, term(d1, kColumns - 1));
    }
    for (int k = 0; k < kVectors; ++k) hn::StoreU(totals[k], d, sums + k * kWidth);
    if constexpr (kHasTail) hn::StoreU(tail, d1, sums + kColumns - 1);
  }
}

template <typename T, typename Sum, int kColumns = 16>
bool add_short_groups(const PlainRows& rows, const GroupedRows& grouped, const Table& table) {
  if constexpr (kColumns > 0 && sizeof(T) > 2) {
    if (table.columns != kColumns) {
      constexpr int kFewer = kColumns > 4 ? kColumns / 2 : kColumns - 1;
      return add_short_groups<T, Sum, kFewer>(rows, grouped, table);
    }
    if (grouped.weights == nullptr) {
      add_groups_in_registers<T, Sum, kColumns, false>(rows, grouped, table);
      return true;
    }
    if constexpr (std::is_floating_point_v<T> && std::is_same_v<T, Sum>) {
      add_groups_in_registers<T, Sum, kColumns, true>(rows, grouped, table);
      return true;
    }
  }
  return false;
}

template <typename T, typename Sum>
constexpr SumKernels kKernels{add<T, Sum>, add_groups<T, Sum>, add_short_groups<T, Sum>};

std::optional<SumKernels> find_sum_kernels(DType data, DType sums) {
  // Integers are added as unsigned ones, which may wrap.
  if (data == DType::kInt32 && sums == data) return kKernels<std::uint32_t, std::uint32_t>;
  if (data == DType::kInt64 && sums == data) return kKernels<std::uint64_t, std::uint64_t>;
  if (sums == DType::kFloat32) {
    if (data == DType::kFloat16) return kKernels<Float16, float>;
    if (data == DType::kBFloat16) return kKernels<BFloat16, float>;
    if (data == DType::kFloat32) return kKernels<float, float>;
  } else if (sums == DType::kFloat64) {
    if (data == DType::kFloat32) return kKernels<float, double>;
    if (data == DType::kFloat64) return kKernels<double, double>;
  }
  return std::nullopt;
}

}  // namespace
}  // namespace segbin::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace segbin::cpu {

std::optional<SumKernels> find_sum_kernels(DType data, DType sums) {
  return SEGBIN_DISPATCH(find_sum_kernels)(data, sums);
}

}  // namespace segbin::cpu
#endif
