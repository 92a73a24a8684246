// Makes any reducer one that leaves some elements out.
#pragma once

#include <cstddef>
#include <tuple>
#include <utility>

#include "reducers/reducer.h"

namespace segbin::reducers {

template <typename T>
struct Maybe {
  T value;
  Position<T> is_kept;  // As `mask_of` gives it.
};

template <typename In, typename T,
          typename = std::make_index_sequence<std::tuple_size_v<typename In::State>>>
struct WithGaps;

/// With gaps, the columns of a slot can have different counts, so each cell keeps its own as a last
/// field. A four-byte count could overflow, so there the field only says whether the count is zero.
template <typename In, typename T, std::size_t... kField>
struct WithGaps<In, T, std::index_sequence<kField...>> {
  using Inner = typename In::State;
  using State = std::tuple<std::tuple_element_t<kField, Inner>..., Position<T>>;

  static constexpr State init() { return {std::get<kField>(In::init())..., 0}; }

  static constexpr void add(State& state, Maybe<T> element, Position<T> position) {
    Inner added{std::get<kField>(state)...};
    // An extreme branches on whether it changes, and skipped NaNs would make that branch
    // unpredictable. So they are replaced by the identity.
    if constexpr (requires { In::keeps(added, element.value); }) {
      element.value = pick(element.is_kept, element.value, std::get<0>(In::init()));
    }
    In::add(added, element.value, position);
    state = {pick(element.is_kept, std::get<kField>(added), std::get<kField>(state))...,
             count_of(state, -element.is_kept)};
  }

  static constexpr void merge(State& state, const State& later) {
    Inner merged{std::get<kField>(state)...};
    In::merge(merged, {std::get<kField>(later)...});
    state = {std::get<kField>(merged)..., count_of(state, std::get<kCountField>(later))};
  }

  static auto finish(const State& state, Sample sample) {
    return In::finish({std::get<kField>(state)...}, {std::get<kCountField>(state), sample.ddof});
  }

 private:
  static constexpr std::size_t kCountField = sizeof...(kField);

  static constexpr Position<T> count_of(const State& state, Position<T> more) {
    const Position<T> count = std::get<kCountField>(state);
    return sizeof(T) == 8 ? count + more : count | more;
  }
};

}  // namespace segbin::reducers
