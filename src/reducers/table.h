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
#include "reducers/sum.h"

namespace segbin::reducers {

/// In the order of `Reduce`.
using All = std::tuple<Sum, Mean, Extreme<true>, Extreme<false>, Count, ArgExtreme<true>,
                       ArgExtreme<false>>;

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

/// A reducer in a working dtype.
struct Reducer {
  const Traits& traits() const { return traits_of(reduce); }

  /// Calls `function(std::type_identity<R::In<T>>(), T())` for the types that this stands for.
  template <typename Function>
  void visit(const Function& function) const {
    const auto try_one = [&]<typename R>(R /*reducer*/) {
      if (R::kTraits.reduce != reduce) return;
      core::visit_dtype<float, double, std::int32_t, std::int64_t>(
          working, [&]<typename T>(std::type_identity<T> /*type*/) {
            if constexpr (R::kTraits.dtype != ResultDType::kFloat || !std::is_integral_v<T>) {
              function(std::type_identity<typename R::template In<T>>(), T());
            }
          });
    };
    std::apply([&](auto... reducer) { (try_one(reducer), ...); }, All());
  }

  /// The same in eight bytes, in which a position may pass 2^31.
  Reducer widened() const {
    return {reduce, core::is_integer(working) ? DType::kInt64 : DType::kFloat64};
  }

  Fields fields() const {
    Fields fields;
    visit([&]<typename In>(std::type_identity<In> /*type*/, auto /*zero*/) {
      std::apply(
          [&](auto... field) {
            ((fields.dtypes[fields.count++] = dtype_of<decltype(field)>()), ...);
          },
          In::init());
    });
    return fields;
  }

  Reduce reduce;
  DType working;
};

}  // namespace segbin::reducers
