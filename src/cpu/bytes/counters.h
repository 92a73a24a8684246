// The ways to count a block of bytes. Each adds to 256 `counts`; `mask` may be null.
#pragma once

#include <cstdint>

#include "core/isa.h"
#include "core/tuning.h"
#include "cpu/keys/key_reader.h"

namespace segbin::cpu {

inline constexpr int kByteValues = 256;

/// The most bytes in a block, so that no narrow counter overflows.
inline constexpr std::int64_t kBlockBytes = 32 << 10;

void count_bytes_in_tables(const std::uint8_t* bytes, const std::uint8_t* mask, std::int64_t size,
                           std::int64_t* counts);

#ifdef __x86_64__

/// Whether the two functions below can run, and are the quickest for `count` values.
inline bool prefers_popcount(std::int64_t count) {
  constexpr std::int64_t kMinValues = 256;
  const auto strategy = core::tuning().byte_strategy.value_or(
      count < kMinValues ? core::ByteStrategy::kTables : core::ByteStrategy::kPopcount);
  return strategy == core::ByteStrategy::kPopcount && core::has_avx512_bit_algorithms();
}

void count_bytes_by_popcount(const std::uint8_t* bytes, const std::uint8_t* mask, std::int64_t size,
                             std::int64_t* counts);

/// For entries with at most 256 slots, which is as many as `counts` has.
void count_slots_by_popcount(const Entries& entries, std::int32_t* counts);

#endif

}  // namespace segbin::cpu
