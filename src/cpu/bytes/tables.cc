// One increment a byte. Neighbours go to different tables, so that equal bytes do not wait for each
// other's stores.
#include <cstring>

#include "cpu/bytes/counters.h"

namespace segbin::cpu {
namespace {

constexpr int kTables = 8;
// The padding keeps a value's counters from lying 4 KiB apart, which looks like a conflict.
using Tables = std::uint32_t[kTables][kByteValues + 8];

// Below this, clearing and adding up the tables takes longer than the stalls that they avoid.
constexpr std::int64_t kMinBytesForTables = 1024;

std::uint64_t load_word(const std::uint8_t* bytes) {
  std::uint64_t word = 0;
  std::memcpy(&word, bytes, sizeof word);
  return word;
}

/// `size` is a multiple of `kTables`.
template <bool kMasked>
void fill(const std::uint8_t* bytes, const std::uint8_t* mask, std::int64_t size, Tables& tables) {
  for (std::int64_t i = 0; i < size; i += kTables) {
    const std::uint64_t word = load_word(bytes + i);
    std::uint64_t ones = 0x0101010101010101;
    if constexpr (kMasked) {
      constexpr std::uint64_t kLowBits = 0x7F7F7F7F7F7F7F7F;
      const std::uint64_t kept = load_word(mask + i);
      ones &= (((kept & kLowBits) + kLowBits) | kept) >> 7;  // 1 in each byte that is not zero.
    }
    for (int k = 0; k < kTables; ++k) tables[k][(word >> 8 * k) & 0xFF] += (ones >> 8 * k) & 1;
  }
}

}  // namespace

void count_bytes_in_tables(const std::uint8_t* bytes, const std::uint8_t* mask, std::int64_t size,
                           std::int64_t* counts) {
  const std::int64_t in_tables = size < kMinBytesForTables ? 0 : size / kTables * kTables;
  if (in_tables > 0) {
    Tables tables = {};
    (mask != nullptr ? fill<true> : fill<false>)(bytes, mask, in_tables, tables);
    for (int value = 0; value < kByteValues; ++value) {
      std::uint32_t count = 0;
      for (const auto& table : tables) count += table[value];
      counts[value] += count;
    }
  }
  for (std::int64_t i = in_tables; i < size; ++i) {
    counts[bytes[i]] += static_cast<int>(mask == nullptr || mask[i] != 0);
  }
}

}  // namespace segbin::cpu
