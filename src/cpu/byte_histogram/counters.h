// The ways to count a block of bytes. Each adds to 256 `counts`; `mask` may be null.
#pragma once

#include <cstdint>

namespace segbin::cpu {

inline constexpr int kByteValues = 256;

/// The most bytes in a block, so that no narrow counter overflows.
inline constexpr std::int64_t kBlockBytes = 32 << 10;

void count_bytes_in_tables(const std::uint8_t* bytes, const std::uint8_t* mask, std::int64_t size,
                           std::int64_t* counts);

#ifdef __x86_64__
/// Needs `core::has_avx512_bit_algorithms()`.
void count_bytes_by_popcount(const std::uint8_t* bytes, const std::uint8_t* mask, std::int64_t size,
                             std::int64_t* counts);
#endif

}  // namespace segbin::cpu
