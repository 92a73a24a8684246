// The ways to read elements. The host chooses one, so that no kernel tests the dtype and layout for
// each element.
#pragma once

#include <cstdint>

#include "cuda/array.h"

namespace segbin::cuda {

/// `kElements` of `T` at a time, from an array that is plain and, for several, has such packs.
template <typename T, int kElements = kPackSize<T>>
struct Plain {
  using Element = T;
  static constexpr int kSize = kElements;
  static constexpr bool kIsPlain = true;

  __device__ static Pack<T, kSize> load(const Array& array, std::int64_t offset) {
    return array.load_plain<T, kSize>(offset);
  }
};

/// One element at a time, of any layout and of any dtype that converts to `Value`.
template <typename Value>
struct Any {
  using Element = Value;
  static constexpr int kSize = 1;
  static constexpr bool kIsPlain = false;

  __device__ static Pack<Value, 1> load(const Array& array, std::int64_t offset) {
    return {{array.read_number_at<Value>(offset)}};
  }
};

/// Sets each value of `pack` to `step(i, value)`, with one copy of `step`'s code. The pack is
/// rotated at each step, because a variable index would move it out of the registers.
template <typename T, int kSize, typename Step>
__device__ void one_by_one(Pack<T, kSize>& pack, const Step& step) {
#pragma unroll 1
  for (int i = 0; i < kSize; ++i) {
    const T value = step(i, pack.values[0]);
#pragma unroll
    for (int j = 1; j < kSize; ++j) pack.values[j - 1] = pack.values[j];
    pack.values[kSize - 1] = value;
  }
}

}  // namespace segbin::cuda
