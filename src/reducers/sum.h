#pragma once

#include <tuple>

#include "reducers/reducer.h"

namespace segbin::reducers {

struct Sum {
  static constexpr Traits kTraits{.reduce = Reduce::kSum,
                                  .name = "sum",
                                  .result = 0,
                                  .dtype = ResultDType::kDataOrWider,
                                  .is_ordered = true,
                                  .has_identity = true,
                                  .is_sum = true};

  template <typename T>
  struct In {
    using State = std::tuple<T>;

    static constexpr State init() { return {0}; }

    static constexpr void add(State& state, T value, Position<T> /*position*/) {
      auto& [total] = state;
      total = static_cast<T>(static_cast<Wrapping<T>>(total) + static_cast<Wrapping<T>>(value));
    }

    static constexpr void merge(State& state, const State& later) {
      add(state, std::get<0>(later), 0);
    }
  };
};

}  // namespace segbin::reducers
