// Packs the bytes that are to be counted, so that the others cost no increment. Each function
// returns how many it kept. `to` has room for `size` bytes, and may be `bytes` or lie before it.
#pragma once

#include <cstdint>

namespace segbin::cpu {

std::int64_t pack_by_mask(const std::uint8_t* bytes, const std::uint8_t* mask, std::int64_t size,
                          std::uint8_t* to);

std::int64_t pack_all_but(const std::uint8_t* bytes, std::uint8_t value, std::int64_t size,
                          std::uint8_t* to);

}  // namespace segbin::cpu
