#pragma once

#include <cstddef>
#include <cstdint>
#include <tuple>
#include <utility>

#include "cpu/tables/table.h"

namespace segbin::cpu {

/// The states of one slot, a column at a time.
template <typename In, typename = std::make_index_sequence<std::tuple_size_v<typename In::State>>>
class Slot;

template <typename In, std::size_t... kField>
class Slot<In, std::index_sequence<kField...>> {
 public:
  using State = typename In::State;

  [[gnu::always_inline]] Slot([[maybe_unused]] const Table& table,
                              [[maybe_unused]] std::int64_t slot)
      : fields_{table.cells<std::tuple_element_t<kField, State>>(slot, kField)...} {}

  [[gnu::always_inline]] State load([[maybe_unused]] std::int64_t column) const {
    return {std::get<kField>(fields_)[column]...};
  }

  [[gnu::always_inline]] void store([[maybe_unused]] std::int64_t column,
                                    [[maybe_unused]] const State& state) const {
    ((std::get<kField>(fields_)[column] = std::get<kField>(state)), ...);
  }

 private:
  std::tuple<std::tuple_element_t<kField, State>*...> fields_;
};

}  // namespace segbin::cpu
