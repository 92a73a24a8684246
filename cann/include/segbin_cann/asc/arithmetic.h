// Instructions that work lane by lane. Integers wrap, and inactive lanes of the result are zero.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>

#include "segbin_cann/asc/registers.h"

namespace segbin::asc::detail {

template <typename T>
inline Register<T> broadcast(T value) {
  return make_register<T>([value](std::size_t) { return value; });
}

// Unsigned arithmetic wraps where signed arithmetic would be undefined, and has the same low bits.
template <typename T, typename Operation>
inline Register<T> combine(const Register<T>& a, const Register<T>& b, const Mask& mask,
                           Operation operation) {
  return make_register<T>([&](std::size_t i) {
    const std::uint32_t value =
        operation(static_cast<std::uint32_t>(lane(a, i)), static_cast<std::uint32_t>(lane(b, i)));
    return is_active<T>(mask, i) ? value : 0U;
  });
}

}  // namespace segbin::asc::detail

/// Takes each active lane from `if_set`, and each other from `if_clear`.
template <typename T>
inline void asc_select(segbin::asc::Register<T>& dst, segbin::asc::Register<T> if_set,
                       segbin::asc::Register<T> if_clear, vector_bool mask) {
  using namespace segbin::asc::detail;
  dst = make_register<T>(
      [&](std::size_t i) { return lane(is_active<T>(mask, i) ? if_set : if_clear, i); });
}

template <typename T>
inline void asc_duplicate_scalar(segbin::asc::Register<T>& dst,
                                 segbin::asc::detail::Scalar<T> value) {
  dst = segbin::asc::detail::broadcast(value);
}

template <typename T>
inline void asc_duplicate_scalar(segbin::asc::Register<T>& dst,
                                 segbin::asc::detail::Scalar<T> value, vector_bool mask) {
  asc_select(dst, segbin::asc::detail::broadcast(value), segbin::asc::Register<T>{}, mask);
}

template <typename T>
inline void asc_add(segbin::asc::Register<T>& dst, segbin::asc::Register<T> a,
                    segbin::asc::Register<T> b, vector_bool mask) {
  dst = segbin::asc::detail::combine(a, b, mask, std::plus<>());
}

template <typename T>
inline void asc_sub(segbin::asc::Register<T>& dst, segbin::asc::Register<T> a,
                    segbin::asc::Register<T> b, vector_bool mask) {
  dst = segbin::asc::detail::combine(a, b, mask, std::minus<>());
}

template <typename T>
inline void asc_and(segbin::asc::Register<T>& dst, segbin::asc::Register<T> a,
                    segbin::asc::Register<T> b, vector_bool mask) {
  dst = segbin::asc::detail::combine(a, b, mask, std::bit_and<>());
}

template <typename T>
inline void asc_add_scalar(segbin::asc::Register<T>& dst, segbin::asc::Register<T> src,
                           segbin::asc::detail::Scalar<T> value, vector_bool mask) {
  asc_add(dst, src, segbin::asc::detail::broadcast(value), mask);
}

/// Enables the lanes that are active and equal `value`.
template <typename T>
inline void asc_eq_scalar(vector_bool& dst, segbin::asc::Register<T> src,
                          segbin::asc::detail::Scalar<T> value, vector_bool mask) {
  using namespace segbin::asc::detail;
  dst = make_mask<T>([&](std::size_t i) { return is_active<T>(mask, i) && lane(src, i) == value; });
}
