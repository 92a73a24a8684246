#include "cpu/tables/column_kernels.h"

#include <type_traits>

#include "cpu/tables/slot.h"

namespace segbin::cpu {
namespace {

using reducers::Position;

/// Most values leave an extreme as it is. A branch on that keeps them from waiting for each other.
template <typename In, typename T>
concept CanKeep = requires(typename In::State state, T value) {
  In::keeps(state, value);
};

template <typename In, typename T>
bool keeps([[maybe_unused]] const typename In::State& state, [[maybe_unused]] T value) {
  if constexpr (CanKeep<In, T>) return In::keeps(state, value);
  return false;
}

/// Keeps a slot in registers while its run of rows lasts.
template <typename In, typename T>
[[gnu::flatten]] void add_runs(const Addends& any_addends, const Table& any_table) {
  constexpr int kStride = 4;
  const auto [rows, slots, positions, has_long_runs, next_keys, next_rows] = any_addends;
  const Table table = any_table;
  for (std::int64_t i = 0; i < rows.list.count;) {
    const std::int64_t first = i;
    const std::uint32_t number = slots[i];
    const Slot<In> slot(table, number);
    typename In::State state = slot.load(0);
    for (; i < rows.list.count && slots[i] == number; ++i) {
      if (i % kStride == 0) {
        next_keys.fetch(i);
        next_rows.fetch(i);
      }
      const T value = *rows.template row<T>(rows.list[i]);
      if (keeps<In>(state, value)) [[likely]]
        continue;
      In::add(state, value, static_cast<Position<T>>(positions[i]));
    }
    slot.store(0, state);
    if (table.counts != nullptr) table.count(number) += i - first;
  }
}

template <typename In, typename T, bool kCounts>
[[gnu::flatten]] std::int64_t add_values(const PlainIds& ids, const T* values,
                                         std::int64_t first_position, const Table table) {
  const std::int64_t count_offset = kCounts ? table.counts - table.data : 0;
  const auto add = [=](std::uint64_t number, std::int64_t row, int /*turn*/) {
    const auto index = static_cast<std::int64_t>(number);
    if constexpr (kCounts) {
      ++*reinterpret_cast<std::int64_t*>(table.cells<std::byte>(index, 0) + count_offset);
    }
    const Slot<In> slot(table, index);
    typename In::State state = slot.load(0);
    if (keeps<In>(state, values[row])) [[likely]]
      return;
    In::add(state, values[row], static_cast<Position<T>>(first_position + row));
    slot.store(0, state);
  };
  return for_each_inside(ids, {table.data, table.slot_stride, values, sizeof(T)}, add);
}

template <typename In, typename T>
std::int64_t add_plain(const PlainIds& ids, const void* values, std::int64_t first_position,
                       const Table& table) {
  const auto kernel = table.counts != nullptr ? add_values<In, T, true> : add_values<In, T, false>;
  return kernel(ids, static_cast<const T*>(values), first_position, table);
}

}  // namespace

const ColumnKernels& column_kernels(reducers::Reducer reducer) {
  static constexpr auto kAll = reducers::tabulate<ColumnKernels>(
      []<typename In, typename T>(std::type_identity<In> /*type*/, T /*zero*/) {
        return ColumnKernels{add_runs<In, T>, add_plain<In, T>};
      });
  return kAll[reducer.index()];
}

}  // namespace segbin::cpu
