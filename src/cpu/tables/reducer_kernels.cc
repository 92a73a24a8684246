#include "cpu/tables/reducer_kernels.h"

#include "core/simd.h"
#include "cpu/tables/addend_row.h"
#include "cpu/tables/slot.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/tables/reducer_kernels.cc"
#include <hwy/foreach_target.h>

#include "cpu/rows/columns-inl.h"

// Reducers are scalar code, so these loops are left to each target's vectoriser. Clang warns where
// it declines, as it does under a sanitizer.
#ifdef __clang__
#pragma clang diagnostic ignored "-Wpass-failed"
#endif

HWY_BEFORE_NAMESPACE();
namespace segbin::cpu::HWY_NAMESPACE {
namespace {

/// Adds `kCount` columns from `first` on, in a loop that the compiler turns into whole vectors.
template <int kCount, typename In, typename Fields, typename Row, typename Position>
HWY_INLINE void add_columns(const Slot<In, Fields> slot, const Row row, std::int64_t first,
                            Position position) {
  if constexpr (kCount == 3) {
    add_columns<2>(slot, row, first, position);
    add_columns<1>(slot, row, first + 2, position);
  } else {
    // A loop that is unrolled first is no longer vectorised.
#ifdef __clang__
#pragma clang loop vectorize(assume_safety) unroll(disable)
#else
#pragma GCC ivdep
#pragma GCC unroll 1
#endif
    for (int k = 0; k < kCount; ++k) {
      typename In::State state = slot.load(first + k);
      In::add(state, row[first + k], position);
      slot.store(first + k, state);
    }
  }
}

/// Covers fewer than `2 * kCount` columns with ever smaller vectors.
template <int kCount, typename In, typename Fields, typename Row, typename Position>
HWY_INLINE void add_tail(const Slot<In, Fields> slot, const Row row, core::Range columns,
                         Position position) {
  if constexpr (kCount > 0) {
    if ((columns.size & kCount) != 0) {
      add_columns<kCount>(slot, row, columns.first, position);
      columns.first += kCount;
    }
    add_tail<kCount / 2>(slot, row, columns, position);
  }
}

template <typename In, typename T, bool kHasGaps, typename Stored = T>
HWY_FLATTEN void add_wide(const Addends& any_addends, const Table& any_table) {
  constexpr int kLine = core::kCacheLineBytes / sizeof(Stored);
  const Addends addends = any_addends;
  const Table table = any_table;
  const PlainRows& rows = addends.rows;
  const std::int64_t ahead = rows_ahead<Stored>(table.columns);
  for (std::int64_t i = 0; i < rows.list.count; ++i) {
    const AddendRow<T, kHasGaps, Stored> row(addends, i);
    const auto* const later_row = rows.template row<Stored>(rows.list.later(i, ahead));
    const auto position = static_cast<reducers::Position<T>>(addends.positions[i]);
    const Slot<In> slot(table, addends.slots[i]);
    std::int64_t column = 0;
    for (; column + kLine <= table.columns; column += kLine) {
      fetch_line(later_row + column);
      add_columns<kLine>(slot, row, column, position);
    }
    fetch_line(later_row + table.columns - 1);
    addends.next_keys.fetch(i);
    add_tail<kLine / 2>(slot, row, {column, table.columns - column}, position);
    if (table.counts != nullptr) ++table.count(addends.slots[i]);
  }
}

/// `kIsDense` says that each row directly follows the one before in memory.
template <typename In, typename T, int kColumns, bool kIsDense>
HWY_FLATTEN void add_narrow(const Addends addends, const Table table) {
  const PlainRows& rows = addends.rows;
  const T* const first_row = rows.template row<T>(rows.list.first);
  // Counts that a kernel keeps lie within the slots, so one offset serves both.
  const std::int64_t count_offset = table.counts != nullptr ? table.counts - table.data : -1;
  const auto add = [&](std::int64_t i, std::int64_t slot) HWY_ATTR {
    const T* const row = kIsDense ? first_row + i * kColumns : rows.template row<T>(rows.list[i]);
    if constexpr (!kIsDense) fetch_line(rows.template row<T>(rows.list.later(i, 32)));
    add_columns<kColumns>(Slot<In>(table, slot), row, 0,
                          static_cast<reducers::Position<T>>(addends.positions[i]));
    if (count_offset >= 0)
      ++*reinterpret_cast<std::int64_t*>(table.cells<std::byte>(slot, 0) + count_offset);
  };
  // A batch of slots is loaded before the first is used, as a load that follows a store may have to
  // wait for that store's address.
  constexpr int kBatch = 4;
  std::int64_t i = 0;
  for (; i + kBatch <= rows.list.count; i += kBatch) {
    addends.next_keys.fetch(i);
    addends.next_rows.fetch(i);
    if constexpr (kColumns * sizeof(T) > 16) addends.next_rows.fetch(i + kBatch / 2);
    std::uint32_t batch[kBatch];
    for (int k = 0; k < kBatch; ++k) batch[k] = addends.slots[i + k];
#pragma GCC unroll 4
    for (int k = 0; k < kBatch; ++k) add(i + k, batch[k]);
  }
  for (; i < rows.list.count; ++i) add(i, addends.slots[i]);
}

template <typename In, typename T, int kColumns = 8>
void add(const Addends& addends, const Table& table) {
  if constexpr (kColumns == 0) {
    add_wide<In, T, false>(addends, table);
  } else if (table.columns != kColumns) {
    add<In, T, kColumns == 8 ? 4 : kColumns - 1>(addends, table);
  } else if (addends.rows.list.numbers == nullptr && addends.rows.stride == kColumns) {
    add_narrow<In, T, kColumns, true>(addends, table);
  } else {
    add_narrow<In, T, kColumns, false>(addends, table);
  }
}

/// Calls `body(slot, column)` for each cell.
template <typename Body>
HWY_INLINE void for_each_cell(std::int64_t slots, std::int64_t columns, const Body& body) {
  if (columns == 1) {
    for (std::int64_t slot = 0; slot < slots; ++slot) body(slot, 0);
    return;
  }
  for (std::int64_t slot = 0; slot < slots; ++slot) {
    for (std::int64_t column = 0; column < columns; ++column) body(slot, column);
  }
}

template <typename In>
void init(const Table& any_table, std::int64_t slots) {
  const Table table = any_table;
  for_each_cell(slots, table.columns, [&](std::int64_t slot, std::int64_t column) HWY_ATTR {
    Slot<In>(table, slot).store(column, In::init());
  });
}

template <typename In>
void merge(const Table& any_table, const Table& any_later, std::int64_t slots) {
  const Table table = any_table;
  const Table later = any_later;
  for_each_cell(slots, table.columns, [&](std::int64_t slot, std::int64_t column) HWY_ATTR {
    typename In::State state = Slot<In>(table, slot).load(column);
    In::merge(state, Slot<In>(later, slot).load(column));
    Slot<In>(table, slot).store(column, state);
  });
}

template <typename In>
void finish(const Table& any_table, std::int64_t slots, double ddof, void* results) {
  const Table table = any_table;
  for (std::int64_t slot = 0; slot < slots; ++slot) {
    // The count is read once for each slot, as a read for each cell would keep the divisions from
    // being vectorised.
    const reducers::Sample sample{table.counts != nullptr ? table.count(slot) : 0, ddof};
    for (std::int64_t column = 0; column < table.columns; ++column) {
      auto result = In::finish(Slot<In>(table, slot).load(column), sample);
      static_cast<decltype(result)*>(results)[slot * table.columns + column] = result;
    }
  }
}

template <Reduce kReduce, typename T, bool kHasGaps>
constexpr ReducerKernels kernels_of() {
  using In = reducers::In<reducers::state_of(kReduce), T, kHasGaps>;
  ReducerKernels kernels{init<In>, nullptr, nullptr, merge<In>, nullptr};
  constexpr reducers::Traits kTraits = reducers::traits_of(kReduce);
  // A sum without gaps has a tuned kernel for this.
  if constexpr (std::is_same_v<T, double> &&
                (kTraits.is_sum ? kHasGaps : kTraits.dtype == reducers::ResultDType::kFloat)) {
    kernels.add_floats = add_wide<In, T, kHasGaps, float>;
  }
  if constexpr (has_narrow_loops(kReduce, dtype_of<T>(), kHasGaps)) {
    kernels.add = add<In, T>;
  } else {
    kernels.add = add_wide<In, T, kHasGaps>;
  }
  if constexpr (kTraits.result == reducers::kFinished) {
    kernels.finish = finish<reducers::In<kReduce, T, kHasGaps>>;
  }
  return kernels;
}

const ReducerKernels& reducer_kernels(reducers::Reducer reducer) {
  static constexpr auto kAll =
      reducers::tabulate<ReducerKernels>([]<Reduce kReduce, typename T, bool kHasGaps>() {
        return kernels_of<kReduce, T, kHasGaps>();
      });
  return kAll[reducer.index()];
}

}  // namespace
}  // namespace segbin::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace segbin::cpu {

const ReducerKernels& reducer_kernels(reducers::Reducer reducer) {
  return SEGBIN_DISPATCH(reducer_kernels)(reducer);
}

}  // namespace segbin::cpu
#endif
