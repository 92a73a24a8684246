// The median and other quantiles, by NumPy's linear method. They have no state of a fixed size, so
// a back end selects the ranks in each segment. This file only finds those ranks and interpolates.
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
  /// How far the quantile lies from `lower` towards `upper`, from 0 to 1.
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
