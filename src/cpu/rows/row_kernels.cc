#include "cpu/rows/row_kernels.h"

#include <algorithm>
#include <type_traits>

#include "core/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/rows/row_kernels.cc"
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
HWY_FLATTEN void gather_long(const RowsAndTable& operands, const Groups& groups,
                             core::Range range) {
  const auto [data, row_stride, cells, table_stride, columns] = operands;
  const auto* const rows = static_cast<const T*>(data);
  auto* sums = static_cast<Sum*>(cells);
  const std::uint32_t* next = groups.order + groups.starts[range.first];
  for (std::int64_t group = range.first; group < range.end(); ++group, sums += table_stride) {
    const std::uint32_t* const end = groups.order + groups.starts[group + 1];
    for (; end - next >= 4; next += 4) add_rows<0, 1, 2, 3>(rows, row_stride, next, sums, columns);
    for (; end - next >= 2; next += 2) add_rows<0, 1>(rows, row_stride, next, sums, columns);
    if (next < end) add_rows<0>(rows, row_stride, next++, sums, columns);
  }
}

template <typename T, typename Sum>
HWY_FLATTEN void scatter_wide(const RowsAndTable& operands, const Entries entries) {
  const auto [data, row_stride, cells, table_stride, columns] = operands;
  const auto* const rows = static_cast<const T*>(data);
  auto* const table = static_cast<Sum*>(cells);
  for (std::int64_t i = 0; i < entries.count; ++i) {
    entries.next_ids.fetch(i);
    add_row(rows + entries.position(i) * row_stride, table + entries.slots[i] * table_stride,
            columns);
  }
}

/// For rows of one vector with `kColumns` lanes, in a table with no gaps.
template <typename T, int kColumns, bool kWholeBlock>
void scatter_narrow(const T* rows, std::int64_t row_stride, T* table, const Entries entries,
                    const Lookahead next_rows) {
  const hn::CappedTag<T, kColumns> d;
  const auto row = [&](std::int64_t i) HWY_ATTR {
    return hn::LoadU(d, rows + (kWholeBlock ? i : entries.positions[i]) * row_stride);
  };
  const auto sums = [&](std::int64_t i) {
    return table + std::int64_t{entries.slots[i]} * kColumns;
  };
  const auto add = [&](hn::Vec<decltype(d)> values, T* to)
                       HWY_ATTR { hn::StoreU(hn::Add(hn::LoadU(d, to), values), d, to); };

  if (entries.has_long_runs()) {
    for (std::int64_t i = 0; i < entries.count;) {
      T* const to = sums(i);
      auto sum = hn::LoadU(d, to);
      for (const std::uint32_t slot = entries.slots[i];
           i < entries.count && entries.slots[i] == slot; ++i) {
        entries.next_ids.fetch(i);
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
  std::int64_t i = 0;
  for (; i + kBatch <= entries.count; i += kBatch) {
    entries.next_ids.fetch(i);
    entries.next_ids.fetch(i + kBatch / 2);
    for (int k = 0; k < kBatch; k += kFetchEvery) next_rows.fetch(i + k);
    T* to[kBatch];
    hn::Vec<decltype(d)> values[kBatch];
    for (int k = 0; k < kBatch; ++k) {
      to[k] = sums(i + k);
      values[k] = row(i + k);
    }
    for (int k = 0; k < kBatch; ++k) add(values[k], to[k]);
  }
  for (; i < entries.count; ++i) add(row(i), sums(i));
}

template <typename T, typename Sum, int kColumns = kLanes<Sum>>
void scatter(const RowsAndTable& operands, const Entries& entries, Lookahead next_rows) {
  if constexpr (!std::is_same_v<T, Sum> || kColumns == 0) {
    scatter_wide<T, Sum>(operands, entries);
  } else if (operands.columns == kColumns && operands.table_stride == kColumns) {
    const auto kernel = entries.positions == nullptr ? scatter_narrow<T, kColumns, true>
                                                     : scatter_narrow<T, kColumns, false>;
    kernel(static_cast<const T*>(operands.rows), operands.row_stride,
           static_cast<T*>(operands.table), entries, next_rows);
  } else {
    scatter<T, Sum, kColumns / 2>(operands, entries, next_rows);
  }
}

template <typename T, typename Sum>
HWY_FLATTEN void gather(const RowsAndTable& operands, const Groups& groups, core::Range range) {
  const auto [data, row_stride, cells, table_stride, columns] = operands;
  if (columns * sizeof(T) >= 1024) return gather_long<T, Sum>(operands, groups, range);
  const auto* const rows = static_cast<const T*>(data);
  const std::uint32_t* const order = groups.order;
  const std::int64_t last = std::int64_t{groups.starts[groups.count]} - 1;
  const std::int64_t ahead = rows_ahead<T>(columns);
  auto* sums = static_cast<Sum*>(cells);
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

template <typename T, typename Sum>
constexpr RowKernels kKernels{scatter<T, Sum>, gather<T, Sum>};

std::optional<RowKernels> find_row_kernels(DType data, DType sums) {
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

std::optional<RowKernels> find_row_kernels(DType data, DType sums) {
  return SEGBIN_DISPATCH(find_row_kernels)(data, sums);
}

}  // namespace segbin::cpu
#endif
