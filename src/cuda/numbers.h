// The element types on the device, and conversions between them that round once.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_runtime.h>

#include <algorithm>
#include <cstddef>
#include <type_traits>

#include "segbin/dtype.h"

namespace segbin::cuda {

/// The 64-bit type that CUDA's atomics take.
using Counter = unsigned long long;

template <typename To, typename From>
__device__ To convert(From value) {
  constexpr bool kFromDouble = std::is_same_v<From, double>;
  if constexpr (std::is_same_v<From, Float16>) {
    return convert<To>(__half2float(__ushort_as_half(value.bits)));
  } else if constexpr (std::is_same_v<From, BFloat16>) {
    return convert<To>(__bfloat162float(__ushort_as_bfloat16(value.bits)));
  } else if constexpr (std::is_same_v<To, Float16>) {
    Float16 narrow;
    narrow.bits = __half_as_ushort(kFromDouble ? __double2half(value) : __float2half_rn(value));
    return narrow;
  } else if constexpr (std::is_same_v<To, BFloat16>) {
    BFloat16 narrow;
    narrow.bits =
        __bfloat16_as_ushort(kFromDouble ? __double2bfloat16(value) : __float2bfloat16_rn(value));
    return narrow;
  } else {
    return static_cast<To>(value);
  }
}

template <typename T>
__device__ bool is_nan(T value) {
  return value != value;  // NOLINT(misc-redundant-expression)
}

/// The most that one instruction loads or stores.
inline constexpr std::size_t kPackBytes = 16;

/// How many elements of `T` fill a pack.
template <typename T>
inline constexpr int kPackSize = kPackBytes / sizeof(T);

template <typename T, int kSize>
struct alignas(std::min(sizeof(T) * kSize, kPackBytes)) Pack {
  T values[kSize];
};

template <typename To, typename From, int kSize>
__device__ Pack<To, kSize> convert_each(const Pack<From, kSize>& pack) {
  Pack<To, kSize> converted;
#pragma unroll
  for (int i = 0; i < kSize; ++i) converted.values[i] = convert<To>(pack.values[i]);
  return converted;
}

}  // namespace segbin::cuda
