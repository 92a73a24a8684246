#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "segbin_cann/asc/registers.h"

// Kernels use this name.
namespace __cce_simd {

/// Which lanes a new mask enables.
enum MaskPattern {
  PAT_ALL = 0,
  PAT_VL1 = 1,  ///< The lowest lane, and so on; all lanes if there are fewer.
  PAT_VL2 = 2,
  PAT_VL3 = 3,
  PAT_VL4 = 4,
  PAT_VL8 = 5,
  PAT_VL16 = 6,
  PAT_VL32 = 7,
  PAT_VL64 = 8,
  PAT_VL128 = 9,
  PAT_M3 = 10,   ///< Lanes 0, 3, 6, ...
  PAT_M4 = 11,   ///< Lanes 0, 4, 8, ...
  PAT_H = 12,    ///< The lowest half.
  PAT_Q = 13,    ///< The lowest quarter.
  PAT_ALLF = 15  ///< None.
};

}  // namespace __cce_simd

// Kernels name the patterns both with and without a directive of their own.
using namespace __cce_simd;

namespace segbin::asc::detail {

template <typename T>
inline Mask lowest_lanes(std::size_t count) {
  // Loops ask for a whole mask on all passes but the last, so that case is set bytewise.
  if (count >= Register<T>::kLanes) {
    constexpr int kFirstBits = sizeof(T) == 1 ? 0xFF : sizeof(T) == 2 ? 0x55 : 0x11;
    Mask mask;
    std::memset(mask.bits, kFirstBits, sizeof mask.bits);
    return mask;
  }
  return make_mask<T>([count](std::size_t i) { return i < count; });
}

template <typename T>
inline Mask create_mask(MaskPattern pattern) {
  constexpr std::size_t kLanes = Register<T>::kLanes;
  switch (pattern) {
    case PAT_ALL:
      return lowest_lanes<T>(kLanes);
    case PAT_VL1:
    case PAT_VL2:
    case PAT_VL3:
    case PAT_VL4:
      return lowest_lanes<T>(static_cast<std::size_t>(pattern));
    case PAT_VL8:
    case PAT_VL16:
    case PAT_VL32:
    case PAT_VL64:
    case PAT_VL128:
      return lowest_lanes<T>(std::size_t{8} << (pattern - PAT_VL8));
    case PAT_M3:
      return make_mask<T>([](std::size_t i) { return i % 3 == 0; });
    case PAT_M4:
      return make_mask<T>([](std::size_t i) { return i % 4 == 0; });
    case PAT_H:
      return lowest_lanes<T>(kLanes / 2);
    case PAT_Q:
      return lowest_lanes<T>(kLanes / 4);
    case PAT_ALLF:
      break;
  }
  return Mask{};
}

template <typename T>
inline Mask update_mask(std::uint32_t& remaining) {
  constexpr std::uint32_t kLanes = Register<T>::kLanes;
  const std::uint32_t count = remaining < kLanes ? remaining : kLanes;
  remaining -= count;
  return lowest_lanes<T>(count);
}

}  // namespace segbin::asc::detail

/// A mask for lanes of 8, 16 or 32 bits.
inline vector_bool asc_create_mask_b8(MaskPattern pattern) {
  return segbin::asc::detail::create_mask<std::uint8_t>(pattern);
}
inline vector_bool asc_create_mask_b16(MaskPattern pattern) {
  return segbin::asc::detail::create_mask<std::uint16_t>(pattern);
}
inline vector_bool asc_create_mask_b32(MaskPattern pattern) {
  return segbin::asc::detail::create_mask<std::uint32_t>(pattern);
}

/// Enables the lowest `remaining` lanes, or all, and lowers `remaining` by that number.
inline vector_bool asc_update_mask_b8(std::uint32_t& remaining) {
  return segbin::asc::detail::update_mask<std::uint8_t>(remaining);
}
inline vector_bool asc_update_mask_b16(std::uint32_t& remaining) {
  return segbin::asc::detail::update_mask<std::uint16_t>(remaining);
}
inline vector_bool asc_update_mask_b32(std::uint32_t& remaining) {
  return segbin::asc::detail::update_mask<std::uint32_t>(remaining);
}
