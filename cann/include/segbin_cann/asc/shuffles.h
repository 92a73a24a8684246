// Instructions that move lanes between registers.
#pragma once

#include <cstddef>
#include <cstdint>

#include "segbin_cann/asc/registers.h"

/// Of the lanes of `low` followed by those of `high`, puts the even ones in `even` and the rest in
/// `odd`.
template <typename T>
inline void asc_deintlv(segbin::asc::Register<T>& even, segbin::asc::Register<T>& odd,
                        segbin::asc::Register<T> low, segbin::asc::Register<T> high) {
  using namespace segbin::asc::detail;
  constexpr std::size_t kLanes = segbin::asc::Register<T>::kLanes;
  const auto joined = [&](std::size_t i) { return lane(i < kLanes ? low : high, i % kLanes); };
  even = make_register<T>([&](std::size_t i) { return joined(2 * i); });
  odd = make_register<T>([&](std::size_t i) { return joined(2 * i + 1); });
}

/// Widens lanes 0 to 63.
inline void asc_unpack_lower(vector_uint32_t& dst, vector_uint16_t src) {
  using namespace segbin::asc::detail;
  dst = make_register<std::uint32_t>([&](std::size_t i) { return lane(src, i); });
}

/// Widens lanes 64 to 127.
inline void asc_unpack_upper(vector_uint32_t& dst, vector_uint16_t src) {
  using namespace segbin::asc::detail;
  dst = make_register<std::uint32_t>(
      [&](std::size_t i) { return lane(src, vector_uint32_t::kLanes + i); });
}
