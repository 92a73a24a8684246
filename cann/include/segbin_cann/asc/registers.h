#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

namespace segbin::asc {

inline constexpr std::size_t kRegisterBytes = 256;
/// Memory is addressed in blocks of this size.
inline constexpr std::size_t kBlockBytes = 32;

/// A vector register with lanes of type `T`.
///
/// Kernels reinterpret registers by casting references, as in `(vector_u8&)a_vector_s16`. So the
/// type may alias any other, and its lanes are reached only by copying bytes.
template <typename T>
struct __attribute__((may_alias, aligned(16))) Register {
  using Lane = T;
  static constexpr std::size_t kLanes = kRegisterBytes / sizeof(T);

  unsigned char bytes[kRegisterBytes];
};

/// One bit for each byte of a register. A lane is active if the bit of its first byte is set.
struct __attribute__((may_alias, aligned(16))) Mask {
  unsigned char bits[kRegisterBytes / 8];
};

namespace detail {

/// `T`, in a parameter from which it is not deduced, so that a plain `0` suits any register.
template <typename T>
using Scalar = typename Register<T>::Lane;

template <typename T>
inline T lane(const Register<T>& source, std::size_t index) {
  T value;
  std::memcpy(&value, source.bytes + index * sizeof(T), sizeof(T));
  return value;
}

/// The register whose lane `i` is `value_at(i)`, wrapped to `T`. As every instruction builds its
/// result apart, a destination may also be a source.
template <typename T, typename Function>
inline Register<T> make_register(Function value_at) {
  Register<T> result;
  for (std::size_t i = 0; i < Register<T>::kLanes; ++i) {
    const auto value = static_cast<T>(value_at(i));
    std::memcpy(result.bytes + i * sizeof(T), &value, sizeof(T));
  }
  return result;
}

template <typename T>
inline bool is_active(const Mask& mask, std::size_t index) {
  const std::size_t bit = index * sizeof(T);
  return ((mask.bits[bit / 8] >> (bit % 8)) & 1) != 0;
}

/// The mask in which lane `i` of type `T` is active if `active_at(i)`. Its other bits are clear.
template <typename T, typename Predicate>
inline Mask make_mask(Predicate active_at) {
  Mask mask{};
  for (std::size_t i = 0; i < Register<T>::kLanes; ++i) {
    const std::size_t bit = i * sizeof(T);
    mask.bits[bit / 8] |= static_cast<unsigned char>((active_at(i) ? 1U : 0U) << (bit % 8));
  }
  return mask;
}

}  // namespace detail
}  // namespace segbin::asc

using vector_bool = segbin::asc::Mask;

using vector_uint8_t = segbin::asc::Register<std::uint8_t>;
using vector_uint16_t = segbin::asc::Register<std::uint16_t>;
using vector_uint32_t = segbin::asc::Register<std::uint32_t>;
using vector_int8_t = segbin::asc::Register<std::int8_t>;
using vector_int16_t = segbin::asc::Register<std::int16_t>;
using vector_int32_t = segbin::asc::Register<std::int32_t>;

using vector_u8 = vector_uint8_t;
using vector_u16 = vector_uint16_t;
using vector_u32 = vector_uint32_t;
using vector_s8 = vector_int8_t;
using vector_s16 = vector_int16_t;
using vector_s32 = vector_int32_t;
