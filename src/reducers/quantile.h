// The median and other quantiles, by NumPy's linear method. No state of a fixed size can hold one,
// so a back end orders each segment's elements, and only the step from those to the result is here.
#pragma once

#include <cmath>
#include <cstdint>
#include <numeric>

#include "reducers/reducer.h"

namespace segbin::reducers {

template <bool kIsMedian>
struct Quantile {
  static constexpr Traits kTraits{.reduce = kIsMedian ? Reduce::kMedian : Reduce::kQuantile,
                                  .name = kIsMedian ? "median" : "quantile",
                                  .result = kFinished,
                                  .dtype = ResultDType::kFloat,
                                  .can_merge = false};
};

/// Where the quantile `q` lies among `count` sorted elements, of which there is at least one.
struct Rank {
  Rank(double q, std::int64_t count) {
    const double place = q * static_cast<double>(count - 1);
    lower = static_cast<std::int64_t>(place);
    share = place - static_cast<double>(lower);
    upper = lower + (share > 0 ? 1 : 0);
  }

  std::int64_t lower;
  std::int64_t upper;
  /// Of the way from one to the other.
  double share;
};

inline double interpolate(double lower, double upper, double share) {
  if (lower == upper) return lower;
  if (share == 0.5) return std::midpoint(lower, upper);
  const double step = upper - lower;
  if (!std::isfinite(step)) return lower * (1 - share) + upper * share;
  return share < 0.5 ? lower + step * share : upper - step * (1 - share);
}

}  // namespace segbin::reducers
