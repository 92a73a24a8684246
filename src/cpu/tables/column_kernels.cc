#include "cpu/tables/column_kernels.h"

#include <cmath>
#include <span>
#include <type_traits>

#include "cpu/keys/key_reader.h"
#include "cpu/tables/addend_row.h"
#include "cpu/tables/slot.h"

namespace segbin::cpu {
namespace {

using reducers::Position;

/// Most values do not change an extreme. Skipping the store for those keeps updates of one slot
/// from waiting for each other.
template <typename In, typename T>
concept CanKeep = requires(typename In::State state, T value) {
  In::keeps(state, value);
};

template <typename In, typename T>
bool keeps([[maybe_unused]] const typename In::State& state, [[maybe_unused]] T value) {
  if constexpr (CanKeep<In, T>) return In::keeps(state, value);
  return false;
}

template <typename In, typename T, bool kHasGaps>
[[gnu::flatten]] void add_each(const Addends& any_addends, const Table& any_table) {
  const Addends addends = any_addends;
  const Table table = any_table;
  for (std::int64_t i = 0; i < addends.rows.list.count; ++i) {
    addends.next_keys.fetch(i);
    addends.next_rows.fetch(i);
    const Slot<In> slot(table, addends.slots[i]);
    typename In::State state = slot.load(0);
    In::add(state, AddendRow<T, kHasGaps>(addends, i)[0],
            static_cast<Position<T>>(addends.positions[i]));
    slot.store(0, state);
    if (table.counts != nullptr) ++table.count(addends.slots[i]);
  }
}

/// Keeps a slot in registers while its run of rows lasts.
template <typename In, typename T, bool kHasGaps>
[[gnu::flatten]] void add_runs(const Addends& any_addends, const Table& any_table) {
  constexpr int kStride = 4;
  const Addends addends = any_addends;
  const Table table = any_table;
  for (std::int64_t i = 0; i < addends.rows.list.count;) {
    const std::int64_t first = i;
    const std::uint32_t number = addends.slots[i];
    const Slot<In> slot(table, number);
    typename In::State state = slot.load(0);
    for (; i < addends.rows.list.count && addends.slots[i] == number; ++i) {
      if (i % kStride == 0) {
        addends.next_keys.fetch(i);
        addends.next_rows.fetch(i);
      }
      const auto value = AddendRow<T, kHasGaps>(addends, i)[0];
      if (keeps<In>(state, value)) [[likely]]
        continue;
      In::add(state, value, static_cast<Position<T>>(addends.positions[i]));
    }
    slot.store(0, state);
    if (table.counts != nullptr) table.count(number) += i - first;
  }
}

/// As `add_runs`, for a reducer whose fields are all sums of integers. The sums of a run are the
/// difference of two running totals, which avoids an unpredictable branch at the end of each run.
template <typename In, typename T>
[[gnu::flatten]] void add_runs_by_totals(const Addends& any_addends, const Table& any_table) {
  constexpr std::size_t kFields = std::tuple_size_v<typename In::State>;
  constexpr int kStride = 8;
  const Addends addends = any_addends;
  const Table table = any_table;
  const std::int64_t count = addends.rows.list.count;
  if (addends.rows.list.numbers != nullptr || addends.rows.stride != 1 || count == 0) {
    return add_runs<In, T, false>(addends, table);
  }
  T totals[kBlockKeys + 1][kFields];  // Before each row.
  const Table running{reinterpret_cast<std::byte*>(totals), sizeof totals[0], sizeof(T), 1};
  const T* const values = addends.rows.row<T>(addends.rows.list.first);
  typename In::State state = In::init();
  Slot<In>(running, 0).store(0, state);
  const auto add = [&](std::int64_t i) {
    In::add(state, values[i], 0);
    Slot<In>(running, i + 1).store(0, state);
  };
  std::int64_t i = 0;
  for (; i + kStride <= count; i += kStride) {
    addends.next_keys.fetch(i);
    addends.next_rows.fetch(i);
#pragma GCC unroll 8
    for (int k = 0; k < kStride; ++k) add(i + k);
  }
  for (; i < count; ++i) add(i);

  std::uint32_t ends[kBlockKeys];
  std::uint32_t first = 0;
  for (const std::uint32_t end : std::span(ends, find_run_ends(addends.slots, count, ends))) {
    const std::uint32_t slot = addends.slots[first];
    for (std::size_t field = 0; field < kFields; ++field) {
      using Word = reducers::Wrapping<T>;
      *table.cells<Word>(slot, field) += Word(totals[end][field]) - Word(totals[first][field]);
    }
    if (table.counts != nullptr) table.count(slot) += end - first;
    first = end;
  }
}

template <typename In, typename T, bool kHasGaps, bool kCounts>
[[gnu::flatten]] std::int64_t add_values(const PlainIds& ids, const T* values,
                                         std::int64_t first_position, const Table table) {
  const std::int64_t count_offset = kCounts ? table.counts - table.data : 0;
  const auto add = [=](std::uint64_t number, std::int64_t row, int /*turn*/) {
    const auto index = static_cast<std::int64_t>(number);
    if constexpr (kCounts) {
      ++*reinterpret_cast<std::int64_t*>(table.cells<std::byte>(index, 0) + count_offset);
    }
    const Slot<In> slot(table, index);
    const auto position = static_cast<Position<T>>(first_position + row);
    typename In::State state = slot.load(0);
    if constexpr (kHasGaps) {
      In::add(state, {values[row], reducers::mask_of<T>(!std::isnan(values[row]))}, position);
    } else {
      if (keeps<In>(state, values[row])) [[likely]]
        return;
      In::add(state, values[row], position);
    }
    slot.store(0, state);
  };
  return for_each_inside(ids, {table.data, table.slot_stride, values, sizeof(T)}, add);
}

template <typename In, typename T, bool kHasGaps>
std::int64_t add_plain(const PlainIds& ids, const void* values, std::int64_t first_position,
                       const Table& table) {
  const auto kernel = table.counts != nullptr ? add_values<In, T, kHasGaps, !kHasGaps>
                                              : add_values<In, T, kHasGaps, false>;
  return kernel(ids, static_cast<const T*>(values), first_position, table);
}

template <Reduce kReduce, typename T, bool kHasGaps>
constexpr ColumnKernels kernels_of() {
  using In = reducers::In<reducers::state_of(kReduce), T, kHasGaps>;
  ColumnKernels kernels{nullptr, add_runs<In, T, kHasGaps>, nullptr};
  if constexpr (!has_narrow_loops(kReduce, dtype_of<T>(), kHasGaps)) {
    kernels.add = add_each<In, T, kHasGaps>;
  }
  // As with `has_narrow_loops`, only the common reducers get this kernel, to limit the time to
  // compile.
  constexpr reducers::Traits kTraits = reducers::traits_of(kReduce);
  constexpr bool kIsMoment = kTraits.is_sum || kTraits.takes_short_integers;
  if constexpr (kHasGaps ? kIsMoment && std::is_floating_point_v<T>
                         : kIsMoment || has_narrow_loops(kReduce, dtype_of<T>(), false)) {
    kernels.add_plain = add_plain<In, T, kHasGaps>;
  }
  if constexpr (kIsMoment && std::is_integral_v<T> && !kHasGaps) {
    kernels.add_runs = add_runs_by_totals<In, T>;
  }
  return kernels;
}

}  // namespace

const ColumnKernels& column_kernels(reducers::Reducer reducer) {
  static constexpr auto kAll =
      reducers::tabulate<ColumnKernels>([]<Reduce kReduce, typename T, bool kHasGaps>() {
        return kernels_of<kReduce, T, kHasGaps>();
      });
  return kAll[reducer.index()];
}

}  // namespace segbin::cpu
