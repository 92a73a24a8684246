// The maximum and the minimum, with and without their position. A NaN wins over every number. Of
// equal values, such as the two zeros, the first wins.
#pragma once

#include <limits>
#include <tuple>

#include "reducers/reducer.h"

namespace segbin::reducers {

template <bool kIsMax>
struct Extreme {
  static constexpr Traits kTraits{.reduce = kIsMax ? Reduce::kMax : Reduce::kMin,
                                  .name = kIsMax ? "max" : "min",
                                  .result = 0,
                                  .dtype = ResultDType::kData,
                                  .compares = true};

  template <typename T>
  struct In {
    using State = std::tuple<T>;

    static constexpr State init() {
      using Limits = std::numeric_limits<T>;
      if (Limits::has_infinity) return {kIsMax ? -Limits::infinity() : Limits::infinity()};
      return {kIsMax ? Limits::min() : Limits::max()};
    }

    static constexpr bool is_beyond(T value, T extreme) {
      const bool is_within = kIsMax ? value <= extreme : value >= extreme;
      return !is_within & (extreme == extreme);  // NOLINT(misc-redundant-expression): not NaN.
    }

    static constexpr bool keeps(const State& state, T value) {
      return kIsMax ? value <= std::get<0>(state) : value >= std::get<0>(state);
    }

    static constexpr void add(State& state, T value, Position<T> /*position*/) {
      auto& [extreme] = state;
      extreme = is_beyond(value, extreme) ? value : extreme;
    }

    static constexpr void merge(State& state, const State& later) {
      add(state, std::get<0>(later), 0);
    }
  };
};

template <bool kIsMax>
struct ArgExtreme {
  static constexpr Traits kTraits{.reduce = kIsMax ? Reduce::kArgMax : Reduce::kArgMin,
                                  .name = kIsMax ? "argmax" : "argmin",
                                  .result = kPositionField,
                                  .dtype = ResultDType::kInt64,
                                  .has_identity = true,
                                  .keeps_positions = true,
                                  .compares = true};

  template <typename T>
  struct In {
    using Values = typename Extreme<kIsMax>::template In<T>;
    using State = std::tuple<T, Position<T>>;

    static constexpr State init() { return {std::get<0>(Values::init()), -1}; }

    static constexpr bool keeps(const State& state, T value) {
      return kIsMax ? value < std::get<0>(state) : value > std::get<0>(state);
    }

    static constexpr void add(State& state, T value, Position<T> position) {
      auto& [extreme, at] = state;
      const bool replaces = Values::is_beyond(value, extreme) | (at < 0);
      extreme = replaces ? value : extreme;
      at = replaces ? position : at;
    }

    static constexpr void merge(State& state, const State& later) {
      const auto [extreme, at] = state;
      const auto [value, position] = later;
      const bool replaces = position < at ? !Values::is_beyond(extreme, value)
                                          : Values::is_beyond(value, extreme) || at < 0;
      if (position >= 0 && replaces) state = later;
    }
  };
};

}  // namespace segbin::reducers
