#include "cpu/bytes/tables.h"

#include <cstring>

#include "core/prefetch.h"
#include "cpu/bytes/load.h"

namespace segbin::cpu {
namespace {

template <typename Count>
void count_in_one_table(const std::uint8_t* bytes, const std::uint8_t* mask, core::Range range,
                        Count* counts) {
  for (std::int64_t i = range.first; i < range.end(); ++i) {
    counts[bytes[i]] += static_cast<int>(mask == nullptr || mask[i] != 0);
  }
}

}  // namespace

bool is_blank(const std::uint8_t* bytes, std::int64_t size) {
  for (const core::Range piece : core::Chunks({1, size - 1}, 512)) {
    if (std::memcmp(bytes + piece.first - 1, bytes + piece.first, piece.size) != 0) return false;
    for (std::int64_t at = piece.first; at < piece.end(); at += core::kCacheLineBytes) {
      core::prepare_to_read(bytes + at);
    }
  }
  return true;
}

void ByteTables::count(const std::uint8_t* bytes, std::int64_t size) {
  std::int64_t i = 0;
  for (; i + 2 * kTables <= size; i += 2 * kTables) {
    __builtin_prefetch(core::address_ahead(bytes + i, 2048));
    // Short words take fewer instructions to pick apart.
    for (int first = 0; first < 2 * kTables; first += 4) {
      const auto word = load_word<std::uint32_t>(bytes + i + first);
      for (int k = 0; k < 4; ++k) ++tables_[(first + k) % kTables][(word >> 8 * k) & 0xFF];
    }
  }
  count_in_one_table(bytes, nullptr, {i, size - i}, tables_[0]);
}

void ByteTables::count(const std::uint8_t* bytes, const std::uint8_t* mask, std::int64_t size) {
  std::int64_t i = 0;
  for (; i + kTables <= size; i += kTables) {
    constexpr std::uint64_t kLowBits = 0x7F7F7F7F7F7F7F7F;
    const auto word = load_word<std::uint64_t>(bytes + i);
    const auto kept = load_word<std::uint64_t>(mask + i);
    // In `ones`, the lowest bit of each byte is set where the mask's byte is not zero.
    const std::uint64_t ones = (((kept & kLowBits) + kLowBits) | kept) >> 7;
    for (int k = 0; k < kTables; ++k) tables_[k][(word >> 8 * k) & 0xFF] += (ones >> 8 * k) & 1;
  }
  count_in_one_table(bytes, mask, {i, size - i}, tables_[0]);
}

void ByteTables::add_to(std::int64_t* counts) const {
  for (int value = 0; value < kByteValues; ++value) {
    std::uint32_t count = 0;
    for (const auto& table : tables_) count += table[value];
    counts[value] += count;
  }
}

void count_bytes_in_tables(const std::uint8_t* bytes, const std::uint8_t* mask, std::int64_t size,
                           std::int64_t* counts) {
  if (size < kMinBytesForTables) return count_in_one_table(bytes, mask, {0, size}, counts);
  ByteTables tables;
  if (mask != nullptr) {
    tables.count(bytes, mask, size);
  } else {
    tables.count(bytes, size);
  }
  tables.add_to(counts);
}

}  // namespace segbin::cpu
