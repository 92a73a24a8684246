// The variance and the standard deviation, in one pass and without cancellation.
//
// The update is that of Youngs and Cramer. Its division does not depend on the previous one, so
// consecutive elements overlap in the pipeline. It is applied to the distances from the first
// element, so that a large common offset costs no digits, and equal values give exactly 0.
#pragma once

#include <cmath>
#include <limits>
#include <tuple>

#include "core/arithmetic.h"
#include "reducers/reducer.h"

namespace segbin::reducers {

struct Variance {
  static constexpr Traits kTraits{.reduce = Reduce::kVar,
                                  .name = "var",
                                  .result = kFinished,
                                  .dtype = ResultDType::kFloat,
                                  .is_ordered = true,
                                  .takes_short_integers = true};

  template <typename T>
  struct In {
    /// The count, the first element, the sum of the distances from it, and the sum of the squared
    /// distances from the mean.
    using State = std::tuple<T, T, T, T>;

    static constexpr State init() { return {0, 0, 0, 0}; }

    static constexpr void add(State& state, T value, Position<T> /*position*/) {
      auto& [count, origin, total, squares] = state;
      // The tiny term avoids 0 / 0 for the first element, whose excess is 0.
      const T pairs = count * (count + 1) + std::numeric_limits<T>::min();
      origin = count == 0 ? value : origin;
      const T distance = value - origin;
      const T excess = count * distance - total;
      squares += excess * (excess / pairs);
      total += distance;
      count += 1;
    }

    static constexpr void merge(State& state, const State& later) {
      auto& [count, origin, total, squares] = state;
      const auto [later_count, later_origin, later_total, later_squares] = later;
      if (later_count == 0) return;
      if (count == 0) return static_cast<void>(state = later);
      const T shift = later_origin - origin;
      const T between_means = shift + (later_total / later_count - total / count);
      const T weight = count * later_count / (count + later_count);
      squares += later_squares + between_means * (between_means * weight);
      total += later_total + later_count * shift;
      count += later_count;
    }

    static T finish(const State& state, Sample sample) {
      const auto [count, origin, total, squares] = state;
      // An infinite element has no distance from the mean.
      if (count <= sample.ddof || !std::isfinite(total)) return std::numeric_limits<T>::quiet_NaN();
      return squares / (count - sample.ddof);
    }
  };
};

/// For short integers the sum and the sum of squares are exact, so the textbook formula loses
/// nothing.
template <>
struct Variance::In<std::int64_t> {
  /// The sum comes first, so that a mean can share this state. Then the sum of squares.
  using State = std::tuple<std::int64_t, std::int64_t>;

  static constexpr State init() { return {0, 0}; }

  static constexpr void add(State& state, std::int64_t value, std::int64_t /*position*/) {
    const std::int64_t small = static_cast<std::int32_t>(value);  // AVX2 can multiply these.
    merge(state, {small, small * small});
  }

  static constexpr void merge(State& state, const State& later) {
    std::get<0>(state) += std::get<0>(later);
    std::get<1>(state) += std::get<1>(later);
  }

  static double finish(const State& state, Sample sample) {
    const auto [total, squares] = state;
    const auto count = static_cast<double>(sample.count);
    if (count <= sample.ddof) return std::numeric_limits<double>::quiet_NaN();
    const core::Int128 scaled = core::Int128{squares} * sample.count - core::Int128{total} * total;
    return static_cast<double>(scaled) / (count * (count - sample.ddof));
  }
};

struct Deviation {
  static constexpr Traits kTraits{.reduce = Reduce::kStd,
                                  .name = "std",
                                  .result = kFinished,
                                  .dtype = ResultDType::kFloat,
                                  .is_ordered = true,
                                  .takes_short_integers = true,
                                  .state_of = Reduce::kVar};

  template <typename T>
  struct In : Variance::In<T> {
    static double finish(const typename Variance::In<T>::State& state, Sample sample) {
      return std::sqrt(Variance::In<T>::finish(state, sample));
    }
  };
};

}  // namespace segbin::reducers
