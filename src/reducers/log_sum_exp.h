#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <tuple>

#include "reducers/reducer.h"

namespace segbin::reducers {

/// `exp(x)` for `x <= 0` or NaN, within two units in the last place, and 0 for a subnormal. Unlike
/// the C library's it can be vectorised, and unlike core/exp-inl.h it has the same bits everywhere.
constexpr double exp_of_negative(double x) {
  constexpr double kLeast = -708;
  constexpr double kShifter = 0x1.8p52;  // Adding it rounds to an integer, left in the low bits.
  // x = n ln 2 + r. The first part of ln 2 is short enough for its multiples to be exact.
  const double shifted = x * 1.4426950408889634 + kShifter;
  const double n = shifted - kShifter;
  const double r = x - n * 0x1.62e42feep-1 - n * 0x1.a39ef35793c76p-33;
  // Taylor's series to degree 13. Its terms are paired, so that few steps wait for each other.
  const double r2 = r * r;
  const double r4 = r2 * r2;
  const auto pair = [r](double factorial, int degree) {
    return 1 / factorial + r * (1 / (factorial * (degree + 1)));
  };
  const double low = pair(2, 2) + r2 * pair(24, 4);
  const double middle = pair(720, 6) + r2 * pair(40320, 8);
  const double high = pair(3628800, 10) + r2 * pair(479001600, 12);
  const double series = 1 + (r + r2 * (low + r4 * (middle + r4 * high)));
  const auto power = std::bit_cast<double>((std::bit_cast<std::uint64_t>(shifted) + 1023) << 52);
  return pick(mask_of<double>(x < kLeast), 0.0, series * power);
}

struct LogSumExp {
  static constexpr Traits kTraits{.reduce = Reduce::kLogSumExp,
                                  .name = "logsumexp",
                                  .result = kFinished,
                                  .dtype = ResultDType::kFloat,
                                  .is_ordered = true,
                                  .has_identity = true};

  template <typename T>
  struct In {
    /// The maximum, and the sum of `exp(x - maximum)` over the other elements. The maximum's own
    /// term, 1, is left out, so that `log1p` keeps the digits of a tiny sum.
    using State = std::tuple<T, T>;

    static constexpr State init() { return {-std::numeric_limits<T>::infinity(), 0}; }

    static constexpr void add(State& state, T value, Position<T> /*position*/) {
      merge(state, {value, 0});
    }

    static constexpr void merge(State& state, const State& later) {
      auto& [most, others] = state;
      const auto [later_most, later_others] = later;
      const auto rises = mask_of<T>(later_most > most);
      const T higher = pick(rises, later_most, most);
      const T lower = pick(rises, most, later_most);
      // The difference of equal infinities would be NaN.
      const T scale = exp_of_negative(pick(mask_of<T>(lower == higher), T{0}, lower - higher));
      others = pick(rises, later_others, others) + (pick(rises, others, later_others) + 1) * scale;
      most = higher;
    }

    static T finish(const State& state, Sample /*sample*/) {
      return std::get<0>(state) + std::log1p(std::get<1>(state));
    }
  };
};

}  // namespace segbin::reducers
