// The one list of reducers.
#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <tuple>
#include <utility>

#include "core/dtypes.h"
#include "reducers/count.h"
#include "reducers/ends.h"
#include "reducers/extremes.h"
#include "reducers/gaps.h"
#include "reducers/log_sum_exp.h"
#include "reducers/mean.h"
#include "reducers/product.h"
#include "reducers/quantile.h"
#include "reducers/sum.h"
#include "reducers/truth.h"
#include "reducers/variance.h"

namespace segbin::reducers {

/// In the order of `Reduce`.
using All = std::tuple<Sum, Mean, Extreme<true>, Extreme<false>, Count, ArgExtreme<true>,
                       ArgExtreme<false>, Product, End<true>, End<false>, Truth<true>, Truth<false>,
                       Variance, Deviation, LogSumExp, Quantile<true>, Quantile<false>>;

inline constexpr auto kAllTraits =
    std::apply([](auto... reducer) { return std::array{reducer.kTraits...}; }, All());

constexpr bool is_known(Reduce reduce) {
  return static_cast<std::size_t>(reduce) < kAllTraits.size();
}

/// `reduce` is known.
constexpr const Traits& traits_of(Reduce reduce) {
  return kAllTraits[static_cast<std::size_t>(reduce)];
}

/// The reducer whose first field is the result of `reduce`, and which keeps that element's
/// position.
constexpr std::optional<Reduce> with_position(Reduce reduce) {
  if (reduce == Reduce::kMax) return Reduce::kArgMax;
  if (reduce == Reduce::kMin) return Reduce::kArgMin;
  if (reduce == Reduce::kFirst || reduce == Reduce::kLast) return reduce;
  return std::nullopt;
}

constexpr Reduce state_of(Reduce reduce) { return traits_of(reduce).state_of.value_or(reduce); }

template <Reduce kReduce, typename T>
using WithoutGaps =
    typename std::tuple_element_t<static_cast<std::size_t>(kReduce), All>::template In<T>;

/// A reducer's functions.
template <Reduce kReduce, typename T, bool kHasGaps>
using In =
    std::conditional_t<kHasGaps, WithGaps<WithoutGaps<kReduce, T>, T>, WithoutGaps<kReduce, T>>;

using WorkingTypes = std::tuple<float, double, std::int32_t, std::int64_t, std::uint64_t>;

/// Whether any call needs this reducer in this working dtype. Each takes time to compile.
constexpr bool works_in(const Traits& traits, DType working, bool has_gaps) {
  if (!traits.can_merge) return false;
  if (working == DType::kUInt64) return traits.compares;
  if (traits.dtype != ResultDType::kFloat || working == DType::kFloat64) return true;
  if (working == DType::kInt64) return traits.takes_short_integers;
  return working == DType::kFloat32 && traits.is_sum && !has_gaps;  // For `aggregate`.
}

inline constexpr std::size_t kVariants = 2 * std::tuple_size_v<WorkingTypes>;

/// An array with `make.operator()<reduce, T, has_gaps>()` at the `Reducer::index` of each variant
/// that `works_in` allows. The other entries are empty.
template <typename Entry, typename Make>
constexpr auto tabulate(const Make& make) {
  const auto entry = [&]<std::size_t kIndex>() -> Entry {
    constexpr auto kReduce = static_cast<Reduce>(kIndex / kVariants);
    constexpr bool kHasGaps = kIndex % 2 == 1;
    using T = std::tuple_element_t<kIndex % kVariants / 2, WorkingTypes>;
    if constexpr (works_in(traits_of(kReduce), dtype_of<T>(), kHasGaps)) {
      return make.template operator()<kReduce, T, kHasGaps>();
    }
    return {};
  };
  return [&]<std::size_t... kIndex>(std::index_sequence<kIndex...> /*indices*/) {
    return std::array{entry.template operator()<kIndex>()...};
  }
  (std::make_index_sequence<kVariants * kAllTraits.size()>());
}

/// The largest state is that of a variance with gaps: four fields and a count.
inline constexpr int kMaxFields = 5;

/// The dtypes of a reducer's fields in one working dtype.
struct Fields {
  int count = 0;
  std::array<DType, kMaxFields> dtypes{};
};

const Fields& fields_at(std::size_t index);

/// A reducer in a working dtype.
struct Reducer {
  const Traits& traits() const { return traits_of(reduce); }
  const Fields& fields() const { return fields_at(index()); }

  std::size_t index() const {
    const std::size_t type = working == DType::kUInt64
                                 ? 4
                                 : (core::is_integer(working) ? 2 : 0) + (size_of(working) == 8);
    return kVariants * static_cast<std::size_t>(reduce) + 2 * type + (has_gaps ? 1 : 0);
  }

  /// Whether a back end's tuned sums can serve.
  bool is_sum() const { return traits().is_sum && !has_gaps; }

  /// The same reducer with an eight-byte working dtype, so that a position or a count may exceed
  /// 2^31.
  Reducer widened() const {
    if (size_of(working) == 8) return *this;
    return {reduce, core::is_integer(working) ? DType::kInt64 : DType::kFloat64, has_gaps};
  }

  Reduce reduce;
  DType working;
  /// Whether it leaves elements out; see reducers/gaps.h.
  bool has_gaps = false;
};

}  // namespace segbin::reducers
