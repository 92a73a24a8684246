// The first and the last element. They keep its position, so that pieces can merge in any order.
#pragma once

#include <tuple>

#include "reducers/reducer.h"

namespace segbin::reducers {

template <bool kIsFirst>
struct End {
  static constexpr Traits kTraits{.reduce = kIsFirst ? Reduce::kFirst : Reduce::kLast,
                                  .name = kIsFirst ? "first" : "last",
                                  .result = 0,
                                  .dtype = ResultDType::kData,
                                  .keeps_positions = true};

  template <typename T>
  struct In {
    using State = std::tuple<T, Position<T>>;

    static constexpr State init() { return {0, -1}; }

    static constexpr void add(State& state, T value, Position<T> position) {
      auto& [end, at] = state;
      const bool replaces = !kIsFirst || at < 0;
      end = replaces ? value : end;
      at = replaces ? position : at;
    }

    static constexpr void merge(State& state, const State& later) {
      const Position<T> at = std::get<kPositionField>(state);
      const Position<T> position = std::get<kPositionField>(later);
      if (position >= 0 && (at < 0 || (position < at) == kIsFirst)) state = later;
    }
  };
};

}  // namespace segbin::reducers
