// Whether any element is nonzero, or all are. A NaN counts as nonzero.
#pragma once

#include <tuple>

#include "reducers/reducer.h"

namespace segbin::reducers {

template <bool kIsAny>
struct Truth {
  static constexpr Traits kTraits{.reduce = kIsAny ? Reduce::kAny : Reduce::kAll,
                                  .name = kIsAny ? "any" : "all",
                                  .result = 0,
                                  .dtype = ResultDType::kBool,
                                  .has_identity = true};

  template <typename T>
  struct In {
    using State = std::tuple<Position<T>>;

    static constexpr State init() { return {kIsAny ? 0 : 1}; }

    static constexpr void add(State& state, T value, Position<T> /*position*/) {
      merge(state, {value != 0 ? 1 : 0});
    }

    static constexpr void merge(State& state, const State& later) {
      auto& [truth] = state;
      truth = kIsAny ? truth | std::get<0>(later) : truth & std::get<0>(later);
    }
  };
};

}  // namespace segbin::reducers
