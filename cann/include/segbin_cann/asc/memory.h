// Loads and stores. Every address is a multiple of 32, and offsets count elements.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "segbin_cann/asc/checks.h"
#include "segbin_cann/asc/registers.h"

namespace segbin::asc::detail {

// Kernels also cast pointers between element types, so memory too is reached by copying bytes.

template <typename T>
inline Register<T> load_every_other(const T* source) {
  return make_register<T>([source](std::size_t i) {
    T value;
    std::memcpy(&value, source + 2 * i, sizeof(T));
    return value;
  });
}

template <typename T>
inline void store_lane(T* destination, const Register<T>& source, std::size_t index) {
  std::memcpy(destination, source.bytes + index * sizeof(T), sizeof(T));
}

inline bool is_block_active(const Mask& mask, std::size_t block) {
  std::uint32_t bits;
  std::memcpy(&bits, mask.bits + block * sizeof bits, sizeof bits);
  return bits != 0;
}

}  // namespace segbin::asc::detail

/// Reads 256 bytes.
template <typename T>
inline void asc_loadalign(segbin::asc::Register<T>& dst, const T* src, std::int32_t offset = 0) {
  segbin::asc::detail::check_alignment(__func__, src + offset);
  std::memcpy(dst.bytes, src + offset, sizeof dst.bytes);
}

/// Fills the register's 32-byte block `b` from block `repeat_stride + b * block_stride` of `src`.
/// A block none of whose mask bits is set is not read, and becomes zero.
template <typename T>
inline void asc_loadalign(segbin::asc::Register<T>& dst, const T* src, std::uint16_t block_stride,
                          std::uint16_t repeat_stride, vector_bool mask) {
  using namespace segbin::asc;
  detail::check_alignment(__func__, src);
  dst = {};
  for (std::size_t block = 0; block < kRegisterBytes / kBlockBytes; ++block) {
    if (!detail::is_block_active(mask, block)) continue;
    const T* const from = src + (repeat_stride + block * block_stride) * (kBlockBytes / sizeof(T));
    std::memcpy(dst.bytes + block * kBlockBytes, from, kBlockBytes);
  }
}

/// Lane `i` becomes `src[2 * i]`.
template <typename T>
inline void asc_loadalign_downsample(segbin::asc::Register<T>& dst, const T* src) {
  segbin::asc::detail::check_alignment(__func__, src);
  dst = segbin::asc::detail::load_every_other(src);
}

/// Lane `i` of `even` becomes `src[2 * i]`, and that of `odd` `src[2 * i + 1]`.
template <typename T>
inline void asc_loadalign_deintlv(segbin::asc::Register<T>& even, segbin::asc::Register<T>& odd,
                                  const T* src) {
  segbin::asc::detail::check_alignment(__func__, src);
  even = segbin::asc::detail::load_every_other(src);
  odd = segbin::asc::detail::load_every_other(src + 1);
}

/// Writes the active lanes, and touches no other memory.
template <typename T>
inline void asc_storealign(T* dst, segbin::asc::Register<T> src, std::int32_t offset,
                           vector_bool mask) {
  using namespace segbin::asc::detail;
  check_alignment(__func__, dst + offset);
  for (std::size_t i = 0; i < src.kLanes; ++i) {
    if (is_active<T>(mask, i)) store_lane(dst + offset + i, src, i);
  }
}

template <typename T>
inline void asc_storealign(T* dst, segbin::asc::Register<T> src, vector_bool mask) {
  asc_storealign(dst, src, 0, mask);
}

/// The inverse of `asc_loadalign_deintlv`: writes 512 bytes.
template <typename T>
inline void asc_storealign_intlv(T* dst, segbin::asc::Register<T> even,
                                 segbin::asc::Register<T> odd) {
  using namespace segbin::asc::detail;
  check_alignment(__func__, dst);
  for (std::size_t i = 0; i < even.kLanes; ++i) {
    store_lane(dst + 2 * i, even, i);
    store_lane(dst + 2 * i + 1, odd, i);
  }
}
