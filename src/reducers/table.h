// The one list of reducers.
#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <tuple>

#include "core/dtypes.h"
#include "reducers/count.h"
#include "reducers/extremes.h"
#include "reducers/mean.h"
#include "reducers/product.h"
#include "reducers/sum.h"

namespace segbin::reducers {

/// In the order of `Reduce`.
using All = std::tuple<Sum, Mean, Extreme<true>, Extreme<false>, Count, ArgExtreme<true>,
                       ArgExtreme<false>, Product>;

inline constexpr auto kAllTraits =
    std::apply([](auto... reducer) { return std::array{reducer.kTraits...}; }, All());

constexpr bool is_known(Reduce reduce) {
  return static_cast<std::size_t>(reduce) < kAllTraits.size();
}

/// `reduce` is known.
constexpr const Traits& traits_of(Reduce reduce) {
  return kAllTraits[static_cast<std::size_t>(reduce)];
}

/// The reducer whose first field is the result of `reduce`, and whose result is its position.
constexpr std::optional<Reduce> with_position(Reduce reduce) {
  if (reduce == Reduce::kMax) return Reduce::kArgMax;
  if (reduce == Reduce::kMin) return Reduce::kArgMin;
  return std::nullopt;
}

inline constexpr int kMaxFields = std::apply(
    [](auto... reducer) {
      return std::max(
          {std::tuple_size_v<typename decltype(reducer)::template In<float>::State>...});
    },
    All());

/// The dtypes of a reducer's fields in one working dtype.
struct Fields {
  int count = 0;
  std::array<DType, kMaxFields> dtypes{};
};

/// Gives `make(std::type_identity<R::In<T>>(), T())` for each reducer `R` and working type `T` that
/// it has, in the order of `Reducer::index`.
template <typename Entry, typename Make>
constexpr auto tabulate(const Make& make) {
  std::array<Entry, 4 * kAllTraits.size()> entries{};
  Entry* next = entries.data();
  const auto add = [&]<typename R, typename T>(R /*reducer*/, T zero) {
    if constexpr (R::kTraits.dtype != ResultDType::kFloat || !std::is_integral_v<T>) {
      *next = make(std::type_identity<typename R::template In<T>>(), zero);
    }
    ++next;
  };
  std::apply(
      [&](auto... r) {
        ((add(r, float{}), add(r, double{}), add(r, std::int32_t{}), add(r, std::int64_t{})), ...);
      },
      All());
  return entries;
}

inline constexpr auto kAllFields =
    tabulate<Fields>([]<typename In>(std::type_identity<In> /*type*/, auto /*zero*/) {
      return std::apply(
          [](auto... field) {
            return Fields{sizeof...(field), {dtype_of<decltype(field)>()...}};
          },
          In::init());
    });

/// A reducer in a working dtype.
struct Reducer {
  const Traits& traits() const { return traits_of(reduce); }
  const Fields& fields() const { return kAllFields[index()]; }

  std::size_t index() const {
    return 4 * static_cast<std::size_t>(reduce) + (core::is_integer(working) ? 2 : 0) +
           (size_of(working) == 8 ? 1 : 0);
  }

  /// The same in eight bytes, in which a position may pass 2^31.
  Reducer widened() const {
    return {reduce, core::is_integer(working) ? DType::kInt64 : DType::kFloat64};
  }

  Reduce reduce;
  DType working;
};

}  // namespace segbin::reducers
