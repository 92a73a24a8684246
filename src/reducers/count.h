#pragma once

#include <tuple>

#include "reducers/reducer.h"

namespace segbin::reducers {

/// It has no fields, as the engines count the rows of a slot for every reducer that asks.
struct Count {
  static constexpr Traits kTraits{.reduce = Reduce::kCount,
                                  .name = "count",
                                  .result = kCount,
                                  .dtype = ResultDType::kInt64,
                                  .has_identity = true};

  template <typename T>
  struct In {
    using State = std::tuple<>;

    static constexpr State init() { return {}; }
    static constexpr void add(State& /*state*/, T /*value*/, Position<T> /*position*/) {}
    static constexpr void merge(State& /*state*/, const State& /*later*/) {}
  };
};

}  // namespace segbin::reducers
