#pragma once

#include <tuple>

#include "reducers/reducer.h"

namespace segbin::reducers {

struct Product {
  static constexpr Traits kTraits{.reduce = Reduce::kProd,
                                  .name = "prod",
                                  .result = 0,
                                  .dtype = ResultDType::kDataOrWider,
                                  .is_ordered = true,
                                  .has_identity = true};

  template <typename T>
  struct In {
    using State = std::tuple<T>;

    static constexpr State init() { return {1}; }

    static constexpr void add(State& state, T value, Position<T> /*position*/) {
      auto& [product] = state;
      product = static_cast<T>(static_cast<Wrapping<T>>(product) * static_cast<Wrapping<T>>(value));
    }

    static constexpr void merge(State& state, const State& later) {
      add(state, std::get<0>(later), 0);
    }
  };
};

}  // namespace segbin::reducers
