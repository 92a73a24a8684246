#include "cpu/tables/sum_kernels.h"

#include <algorithm>
#include <array>
#include <cmath>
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

constexpr std::size_t kLongRowBytes = 1024;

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
template <bool kOverwrites, int... kIndex, typename T, typename Sum>
HWY_INLINE void add_rows(const PlainRows& rows, const std::uint32_t* order, Sum* sums,
                         std::int64_t columns, T /*zero*/) {
  const T* const row[] = {rows.row<T>(order[kIndex])...};
  for_each_vector<Sum>(columns, [&](auto d, std::int64_t column) HWY_ATTR {
    auto sum = kOverwrites ? hn::Zero(d) : hn::LoadU(d, sums + column);
    ((sum = hn::Add(sum, load_as(d, row[kIndex] + column))), ...);
    hn::StoreU(sum, d, sums + column);
  });
}

/// Adds the first few of one or more rows, and returns how many.
template <typename T, bool kOverwrites, typename Sum>
HWY_INLINE std::int64_t add_few_rows(const PlainRows& rows, const std::uint32_t* order,
                                     std::int64_t count, Sum* sums, std::int64_t columns) {
  if (count == 1) add_rows<kOverwrites, 0>(rows, order, sums, columns, T{});
  if (count == 2) add_rows<kOverwrites, 0, 1>(rows, order, sums, columns, T{});
  if (count == 3) add_rows<kOverwrites, 0, 1, 2>(rows, order, sums, columns, T{});
  if (count >= 4) add_rows<kOverwrites, 0, 1, 2, 3>(rows, order, sums, columns, T{});
  return std::min<std::int64_t>(count, 4);
}

/// For groups of long rows. It does not prefetch: the hardware follows a long row by itself, and
/// prefetching costs 5% where the row is in the cache.
template <typename T, typename Sum>
HWY_FLATTEN void add_long_groups(const PlainRows rows, const GroupedRows grouped,
                                 const Table table) {
  const core::Groups& groups = grouped.groups;
  for (std::int64_t slot = 0; slot < grouped.range.size; ++slot) {
    Sum* const sums = table.cells<Sum>(slot, 0);
    const std::uint32_t* next = groups.order + groups.starts[grouped.range.first + slot];
    const std::uint32_t* const end = groups.order + groups.starts[grouped.range.first + slot + 1];
    if (grouped.overwrites) {
      if (next == end) std::fill_n(sums, table.columns, Sum{0});
      next += add_few_rows<T, true>(rows, next, end - next, sums, table.columns);
    }
    while (next < end) next += add_few_rows<T, false>(rows, next, end - next, sums, table.columns);
  }
}

template <typename T, typename Sum>
HWY_FLATTEN void add_wide(const Addends addends, const Table table) {
  const PlainRows& rows = addends.rows;
  const std::int64_t row_bytes = table.columns * std::int64_t{sizeof(T)};
  const bool waits_for_memory = rows.list.numbers == nullptr && rows.stride == table.columns &&
                                row_bytes >= 512 &&
                                rows.list.known * row_bytes > core::tuning().core_cache_bytes;
  for (std::int64_t i = 0; i < rows.list.count; ++i) {
    addends.next_keys.fetch(i);
    const T* const row = rows.row<T>(rows.list[i]);
    Sum* const sums = table.cells<Sum>(addends.slots[i], 0);
    if (waits_for_memory) {
      add_row(row, sums, table.columns,
              [row](std::int64_t column) HWY_ATTR { core::prepare_to_read(row + column); });
    } else {
      add_row(row, sums, table.columns);
    }
  }
}

/// For rows of a few whole vectors, to which a loop over the columns would add half as much again.
template <typename T, typename Sum, int kColumns>
HWY_FLATTEN void add_vectors(const Addends addends, Sum* table) {
  constexpr int kLine = core::kCacheLineBytes / sizeof(T);
  const PlainRows& rows = addends.rows;
  for (std::int64_t i = 0; i < rows.list.count; ++i) {
    addends.next_keys.fetch(i);
    const T* const row = rows.row<T>(rows.list[i]);
    const T* const later_row = rows.row<T>(rows.list.later(i, 32));
    for (int column = 0; column < kColumns; column += kLine) fetch_line(later_row + column);
    add_row(row, table + std::int64_t{addends.slots[i]} * kColumns, kColumns);
  }
}

template <int kCount>
HWY_INLINE bool are_all(const std::uint32_t* slots, std::uint32_t slot) {
  const hn::CappedTag<std::uint32_t, kCount> d;
  auto differences = hn::Zero(d);
  for (std::size_t i = 0; i < kCount; i += hn::MaxLanes(d)) {
    differences = hn::Or(differences, hn::Xor(hn::LoadU(d, slots + i), hn::Set(d, slot)));
  }
  return hn::AllTrue(d, hn::Eq(differences, hn::Zero(d)));
}

/// For rows of one vector with `kColumns` lanes, in a table whose slots are contiguous.
template <typename T, int kColumns, bool kIsPicked>
void add_narrow(const Addends addends, T* table) {
  const hn::CappedTag<T, kColumns> d;
  const T* const rows = addends.rows.row<T>(addends.rows.list.first);
  const std::int64_t count = addends.rows.list.count;
  const std::uint32_t* const slots = addends.slots;
  const core::Lookahead next_keys = addends.next_keys;
  const core::Lookahead next_rows = addends.next_rows;
  const auto row = [&](std::int64_t i) HWY_ATTR {
    return hn::LoadU(d,
                     rows + (kIsPicked ? addends.rows.list.numbers[i] : i) * addends.rows.stride);
  };
  const auto sums = [&](std::int64_t i) { return table + std::int64_t{slots[i]} * kColumns; };
  const auto add = [&](hn::Vec<decltype(d)> values, T* to)
                       HWY_ATTR { hn::StoreU(hn::Add(hn::LoadU(d, to), values), d, to); };

  constexpr int kFetchEvery = std::clamp<int>(32 / (kColumns * sizeof(T)), 1, 8);

  if (addends.has_long_runs) {
    constexpr int kStride = 8;
    for (std::int64_t i = 0; i < count;) {
      const std::uint32_t slot = slots[i];
      T* const to = sums(i);
      auto sum = hn::LoadU(d, to);
      for (; i + kStride <= count && are_all<kStride>(slots + i, slot); i += kStride) {
        next_keys.fetch(i);
        for (int k = 0; k < kStride; k += kFetchEvery) next_rows.fetch(i + k);
        for (int k = 0; k < kStride; ++k) sum = hn::Add(sum, row(i + k));
      }
      next_keys.fetch(i);
      next_rows.fetch(i);
      for (; i < count && slots[i] == slot; ++i) sum = hn::Add(sum, row(i));
      hn::StoreU(sum, d, to);
    }
    return;
  }

  // A batch is loaded before its first sum is stored, as a load that follows a store may have to
  // wait for that store's address: 0.73 against 1.15 ns a row on Ice Lake.
  constexpr int kBatch = 8;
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

/// Has a kernel for each power of two up to 32 bytes of sums, and each multiple up to 128.
template <typename T, typename Sum, int kColumns = 128 / sizeof(Sum)>
void add(const Addends& addends, const Table& table) {
  constexpr int kStep = 32 / sizeof(Sum);
  if constexpr (kColumns == 0) {
    add_wide<T, Sum>(addends, table);
  } else if (table.columns != kColumns || table.slot_stride != kColumns * sizeof(Sum)) {
    add<T, Sum, (kColumns > kStep ? kColumns - kStep : kColumns / 2)>(addends, table);
  } else if constexpr (kColumns > kLanes<Sum> || !std::is_same_v<T, Sum>) {
    add_vectors<T, Sum, kColumns>(addends, table.cells<Sum>(0, 0));
  } else {
    const auto kernel = addends.rows.list.numbers != nullptr ? add_narrow<T, kColumns, true>
                                                             : add_narrow<T, kColumns, false>;
    kernel(addends, table.cells<T>(0, 0));
  }
}

/// Each float addition to a slot in memory waits a dozen cycles for the one before. So the common
/// slot's sum is kept in a register, and its rows' updates go to spare cells, all without a branch.
/// The other rows add 0 to that sum, which must therefore not be -0.
template <typename T, typename Sum>
HWY_FLATTEN std::int64_t add_beside_common(const PlainIds& ids, const T* values, Sum* sums) {
  const hn::CappedTag<Sum, 1> d;
  const hn::RebindToUnsigned<decltype(d)> du;
  using Bits = hn::TFromD<decltype(du)>;
  static constexpr Bits kMasks[] = {0, ~Bits{0}};
  const std::uint64_t common = *ids.common;
  auto sum = hn::Set(d, sums[common]);
  Sum spare[8] = {};
  const auto add = [&](std::uint64_t slot, std::int64_t row, int turn) HWY_ATTR {
    *(slot == common ? spare + turn : sums + slot) += values[row];
    asm("" : "+r"(slot));  // Or the compiler makes one branch of the two choices.
    const auto own = hn::BitCast(d, hn::LoadU(du, kMasks + (slot == common ? 1 : 0)));
    sum = hn::Add(sum, hn::And(own, hn::Set(d, values[row])));
  };
  const std::int64_t count = for_each_inside(ids, {sums, sizeof(Sum), values, sizeof(T)}, add);
  sums[common] = hn::GetLane(sum);
  return count;
}

/// As `add_beside_common`, but the whole table stays in `kVectors` vector registers. Each row adds
/// 0 to all lanes but its own. Vectors of 32 bytes are used, as their additions have a lower
/// latency than wider ones.
template <int kVectors, typename T, typename Sum>
HWY_FLATTEN std::int64_t add_in_lanes(const PlainIds& ids, const T* values, Sum* sums) {
  const hn::CappedTag<Sum, 32 / sizeof(Sum)> d;
  const hn::RebindToUnsigned<decltype(d)> du;
  constexpr int kWidth = hn::MaxLanes(d);
  constexpr int kSlots = kVectors * kWidth;
  using Bits = hn::TFromD<decltype(du)>;
  alignas(core::kCacheLineBytes) static constexpr auto kOwnLane = [] {
    std::array<Bits, std::size_t{kSlots} * kSlots> masks{};
    for (int slot = 0; slot < kSlots; ++slot) masks[slot * kSlots + slot] = ~Bits{0};
    return masks;
  }();
  Sum table[kSlots] = {};
  const auto bins = std::min<std::size_t>(ids.bins, kSlots);  // GCC 14 cannot tell that they fit.
  std::copy_n(sums, bins, table);
  hn::Vec<decltype(d)> totals[kVectors];
  for (int k = 0; k < kVectors; ++k) totals[k] = hn::LoadU(d, table + k * kWidth);
  const auto add = [&](std::uint64_t slot, std::int64_t row, int /*turn*/) HWY_ATTR {
    for (int k = 0; k < kVectors; ++k) {
      const auto own = hn::BitCast(d, hn::Load(du, &kOwnLane[slot * kSlots + k * kWidth]));
      totals[k] = hn::Add(totals[k], hn::And(own, hn::Set(d, values[row])));
    }
  };
  const std::int64_t count = for_each_inside(ids, {sums, 0, values, sizeof(T)}, add);
  for (int k = 0; k < kVectors; ++k) hn::StoreU(totals[k], d, table + k * kWidth);
  std::copy_n(table, bins, sums);
  return count;
}

template <typename T, typename Sum, int kColumns = kMaxPlainSlotBytes / sizeof(Sum)>
HWY_FLATTEN std::int64_t add_plain(const PlainIds& ids, const void* any_rows, std::int64_t width,
                                   const Table& table) {
  if constexpr (kColumns > 1) {
    if (table.slot_stride < std::int64_t{kColumns * sizeof(Sum)}) {
      return add_plain<T, Sum, kColumns / 2>(ids, any_rows, width, table);
    }
  }
  const auto* const rows = static_cast<const T*>(any_rows);
  auto* const sums = table.cells<Sum>(0, 0);
  if constexpr (kColumns == 1 && std::is_floating_point_v<T>) {
    constexpr std::size_t kWidth = std::min<std::size_t>(kLanes<Sum>, 32 / sizeof(Sum));
    const auto is_minus_zero = [](Sum sum) { return sum == 0 && std::signbit(sum); };
    if (ids.common && ids.bins <= 2 * kWidth &&
        std::none_of(sums, sums + ids.bins, is_minus_zero)) {
      return ids.bins <= kWidth ? add_in_lanes<1>(ids, rows, sums)
                                : add_in_lanes<2>(ids, rows, sums);
    }
    if (ids.common && *ids.common < ids.bins && !is_minus_zero(sums[*ids.common])) {
      return add_beside_common(ids, rows, sums);
    }
  }
  const std::int64_t stride = kColumns > 2 ? width : kColumns;
  const auto add = [=](std::uint64_t slot, std::int64_t row, int /*turn*/) HWY_ATTR {
    if constexpr (kColumns == 1 && sizeof(T) > 2) {
      sums[slot] += rows[row];
    } else {
      add_row(rows + row * stride, sums + slot * kColumns, kColumns);
    }
  };
  return for_each_inside(
      ids, {sums, kColumns * sizeof(Sum), rows, stride * std::int64_t{sizeof(T)}}, add);
}

template <typename T, typename Sum>
HWY_FLATTEN void add_groups(const PlainRows& plain, const GroupedRows& grouped,
                            const Table& table) {
  const core::Groups& groups = grouped.groups;
  const core::Range range = grouped.range;
  const std::int64_t columns = table.columns;
  if (columns * sizeof(T) >= kLongRowBytes) return add_long_groups<T, Sum>(plain, grouped, table);
  const T* const rows = plain.row<T>(0);
  const std::int64_t row_stride = plain.stride;
  const std::int64_t table_stride = table.slot_stride / sizeof(Sum);
  const std::uint32_t* const order = groups.order;
  const std::int64_t last = std::int64_t{groups.starts[groups.count]} - 1;
  const std::int64_t ahead = rows_ahead<T>(columns);
  auto* sums = table.cells<Sum>(0, 0);
  std::int64_t i = groups.starts[range.first];
  for (std::int64_t group = range.first; group < range.end(); ++group, sums += table_stride) {
    if (grouped.overwrites) std::fill_n(sums, columns, Sum{0});
    for (const std::int64_t end = groups.starts[group + 1]; i < end; ++i) {
      const T* const row = rows + order[i] * row_stride;
      // Prefetching one line further ahead gets the row's page into the TLB before the rest of the
      // row is prefetched.
      fetch_line(rows + order[std::min(i + 3 * ahead, last)] * row_stride);
      const T* const later_row = rows + order[std::min(i + ahead, last)] * row_stride;
      add_row(row, sums, columns,
              [=](std::int64_t column) HWY_ATTR { fetch_line(later_row + column); });
    }
  }
}

/// For rows that `kVectors` vectors of `kWidth` lanes cover. The last may overlap the one before,
/// and then finds the same sums for the columns that they share.
template <typename T, typename Sum, int kWidth, int kVectors, bool kIsWeighted>
HWY_FLATTEN void add_groups_in_registers(const PlainRows plain, const GroupedRows grouped,
                                         const Table table) {
  constexpr int kLine = core::kCacheLineBytes / sizeof(T);
  constexpr bool kSpansLines = kVectors * kWidth > kLine / 2;
  const hn::CappedTag<Sum, kWidth> d;
  const std::int64_t last_column = table.columns - kWidth;
  const auto column_of = [last_column](int k) {
    return k + 1 < kVectors ? k * kWidth : last_column;
  };
  const std::uint32_t* const order = grouped.groups.order;
  const std::uint32_t* const starts = grouped.groups.starts + grouped.range.first;
  const auto* const weights = static_cast<const Sum*>(grouped.weights);
  const bool needs_hints = core::tuning().needs_prefetch_hints;
  const bool keeps_rows = !kSpansLines || !core::tuning().fetches_rows_once;
  // A row from `fetch_line_once` may be evicted before its use, so it is fetched less far ahead.
  const std::int64_t ahead = rows_ahead<T>(keeps_rows ? table.columns : 2 * table.columns);
  const std::int64_t last_ahead = grouped.groups.entries().end() - 3 * ahead;
  const bool is_aligned =
      (reinterpret_cast<std::uintptr_t>(plain.origin) | plain.stride * sizeof(T)) %
          core::kCacheLineBytes ==
      0;
  const std::uint32_t* const weight_order = grouped.weight_order;
  std::int64_t i = starts[0];
  const auto fetch_later_rows = [&](const auto& fetch) HWY_ATTR {
    const T* const later_row = plain.row<T>(order[i + ahead]);
    for (int column = 0; column < kVectors * kWidth; column += kLine) fetch(later_row + column);
    if constexpr (kSpansLines) {
      if (!is_aligned) fetch(later_row + table.columns - 1);
      // Prefetching one line further ahead gets the row's page into the TLB before the rest of the
      // row is prefetched.
      fetch(plain.row<T>(order[i + 3 * ahead]));
    }
  };
  for (std::int64_t slot = 0; slot < grouped.range.size; ++slot) {
    Sum* const sums = table.cells<Sum>(slot, 0);
    hn::Vec<decltype(d)> totals[kVectors];
#pragma GCC unroll 16
    for (int k = 0; k < kVectors; ++k)
      totals[k] = grouped.overwrites ? hn::Zero(d) : hn::LoadU(d, sums + column_of(k));
    const bool is_followed = !needs_hints && !kIsWeighted && i < last_ahead &&
                             order[i + 3 * ahead] - order[i] <= 4 * ahead;
    const std::int64_t last_fetching = is_followed ? 0 : last_ahead;
    for (const std::int64_t end = starts[slot + 1]; i < end; ++i) {
      if (i < last_fetching) {
        keeps_rows ? fetch_later_rows(fetch_line) : fetch_later_rows(fetch_line_once);
        if (kIsWeighted && weight_order != nullptr) fetch_line(weights + weight_order[i + ahead]);
      }
      const T* const row = plain.row<T>(order[i]);
      const Sum weight = kIsWeighted ? weights[weight_order != nullptr ? weight_order[i] : i] : 1;
#pragma GCC unroll 16
      for (int k = 0; k < kVectors; ++k) {
        auto term = load_as(d, row + column_of(k));
        if constexpr (kIsWeighted) term = hn::Mul(term, hn::Set(d, weight));
        totals[k] = hn::Add(totals[k], term);
      }
    }
#pragma GCC unroll 16
    for (int k = 0; k < kVectors; ++k) hn::StoreU(totals[k], d, sums + column_of(k));
  }
}

/// Takes the widest vector that fits a row, and as many as cover it.
template <typename T, typename Sum, int kWidth = kLanes<Sum>, int kVectors = 1>
bool add_short_groups(const PlainRows& rows, const GroupedRows& grouped, const Table& table) {
  constexpr int kMostVectors = kWidth < kLanes<Sum> ? 2 : 16;
  if constexpr (kWidth > 1 && kVectors == 1) {
    if (table.columns < kWidth) return add_short_groups<T, Sum, kWidth / 2>(rows, grouped, table);
  }
  if constexpr (kVectors <= kMostVectors && kVectors * kWidth * sizeof(T) < kLongRowBytes) {
    if (table.columns > kVectors * kWidth) {
      return add_short_groups<T, Sum, kWidth, kVectors + 1>(rows, grouped, table);
    }
    if (grouped.weights == nullptr) {
      add_groups_in_registers<T, Sum, kWidth, kVectors, false>(rows, grouped, table);
      return true;
    }
    if constexpr (std::is_floating_point_v<T> && std::is_same_v<T, Sum>) {
      add_groups_in_registers<T, Sum, kWidth, kVectors, true>(rows, grouped, table);
      return true;
    }
  }
  return false;
}

template <typename T, typename Sum>
constexpr SumKernels kKernels{add<T, Sum>, add_plain<T, Sum>, add_groups<T, Sum>,
                              add_short_groups<T, Sum>};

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
