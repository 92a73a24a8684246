// From a reducer's states to the outputs of a call, and back for one that accumulates.
#pragma once

#include <cstdint>
#include <tuple>
#include <type_traits>

#include "cuda/readers.h"
#include "reducers/mean.h"

namespace segbin::cuda {

/// The working type of a reducer's `In`, whose first field has it.
template <typename R>
using Working = std::tuple_element_t<0, typename R::State>;

template <typename R>
inline constexpr bool kKeepsPositions = std::tuple_size_v<typename R::State> > 1;

/// Receives one field of each cell.
struct Destination {
  Array array;
  bool is_wanted = false;
  /// Whether `array` has the dtype and the alignment for the kernel to store whole packs.
  bool has_packs = false;
  bool has_fill = false;
  double real_fill = 0;
  std::int64_t whole_fill = 0;

  template <typename T, typename Value, int kSize, typename IsEmpty>
  __device__ void store(std::int64_t first, Pack<Value, kSize> values,
                        const IsEmpty& is_empty) const {
    if (!is_wanted) return;
    const auto fill =
        std::is_integral_v<Value> ? static_cast<Value>(whole_fill) : static_cast<Value>(real_fill);
#pragma unroll
    for (int i = 0; i < kSize; ++i) {
      if (has_fill && is_empty(i)) values.values[i] = fill;
    }
    if (kSize > 1 && has_packs) return array.store_at(array.offset(first), convert_each<T>(values));
    one_by_one(values, [&](int i, Value value) {
      array.write(first + i, value);
      return value;
    });
  }
};

/// Each function takes the `kSize` cells from the element `first`. The data holds `T`.
struct Results {
  template <typename R, typename T, int kSize>
  __device__ void resume(std::int64_t first, typename R::State (&states)[kSize]) const {
    if constexpr (!kKeepsPositions<R>) {
      if (!accumulate) return;
      const Array& array = values.array;
      Pack<Working<R>, kSize> before = {};
      if (kSize > 1 && values.has_packs) {
        before = convert_each<Working<R>>(array.load_plain<T, kSize>(array.offset(first)));
      } else {
        one_by_one(before, [&](int i, auto /*zero*/) { return array.read<Working<R>>(first + i); });
      }
#pragma unroll
      for (int i = 0; i < kSize; ++i) std::get<0>(states[i]) = before.values[i];
    }
  }

  template <typename R, typename T, int kSize>
  __device__ void finish(std::int64_t first, const typename R::State (&states)[kSize],
                         std::int64_t count) const {
    Pack<Working<R>, kSize> finished;
#pragma unroll
    for (int i = 0; i < kSize; ++i) finished.values[i] = std::get<0>(states[i]);
    if constexpr (std::is_same_v<R, reducers::Sum::In<double>>) {
      if (is_mean) {
        one_by_one(finished, [&](int /*i*/, double sum) {
          return reducers::Mean::In<double>::finish({sum}, {count, 0});
        });
      }
    }
    if constexpr (kKeepsPositions<R>) {
      Pack<std::int64_t, kSize> found;
#pragma unroll
      for (int i = 0; i < kSize; ++i) {
        found.values[i] = std::get<reducers::kPositionField>(states[i]);
      }
      const auto has_none = [&](int i) { return found.values[i] < 0; };
      values.store<T>(first, finished, has_none);
      positions.store<std::int64_t>(first, found, has_none);
    } else {
      values.store<T>(first, finished, [&](int /*i*/) { return count == 0; });
    }
  }

  Destination values;
  Destination positions;
  bool accumulate;
  bool is_mean;
};

}  // namespace segbin::cuda
