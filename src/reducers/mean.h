#pragma once

#include "reducers/sum.h"

namespace segbin::reducers {

struct Mean {
  static constexpr Traits kTraits{.reduce = Reduce::kMean,
                                  .name = "mean",
                                  .result = kFinished,
                                  .dtype = ResultDType::kFloat,
                                  .is_ordered = true,
                                  .is_sum = true,
                                  .takes_short_integers = true,
                                  .state_of = Reduce::kSum};

  template <typename T>
  struct In : Sum::In<T> {
    static constexpr auto finish(const std::tuple<T>& state, Sample sample) {
      using Real = std::conditional_t<std::is_integral_v<T>, double, T>;
      const std::int64_t count = sample.count > 0 ? sample.count : 1;
      return static_cast<Real>(std::get<0>(state)) / static_cast<Real>(count);
    }
  };
};

}  // namespace segbin::reducers
