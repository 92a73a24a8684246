#pragma once

#include "reducers/sum.h"

namespace segbin::reducers {

struct Mean {
  static constexpr Traits kTraits{.reduce = Reduce::kMean,
                                  .name = "mean",
                                  .result = kFinished,
                                  .dtype = ResultDType::kFloat,
                                  .is_ordered = true,
                                  .is_sum = true};

  template <typename T>
  struct In : Sum::In<T> {
    static constexpr T finish(const std::tuple<T>& state, std::int64_t count) {
      return std::get<0>(state) / static_cast<T>(count > 0 ? count : 1);
    }
  };
};

}  // namespace segbin::reducers
