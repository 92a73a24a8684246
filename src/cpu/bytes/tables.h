#pragma once

#include <cstdint>

#include "cpu/bytes/counters.h"

namespace segbin::cpu {

/// Below this, clearing and adding up `ByteTables` takes longer than the stalls that they avoid.
inline constexpr std::int64_t kMinBytesForTables = 1024;

/// Whether `size` bytes, of which there is at least one, are all equal. Blank areas are common.
bool is_blank(const std::uint8_t* bytes, std::int64_t size);

/// One increment a byte, for fewer than 2^32 bytes. Neighbours go to different tables, so that
/// equal bytes do not wait for each other's stores.
class ByteTables {
 public:
  static constexpr int kTables = 8;

  void count(const std::uint8_t* bytes, std::int64_t size);
  void count(const std::uint8_t* bytes, const std::uint8_t* mask, std::int64_t size);

  void add_to(std::int64_t* counts) const;

 private:
  // The padding keeps a value's counters from lying 4 KiB apart, where the processor would make a
  // load of one wait for a store to another.
  std::uint32_t tables_[kTables][kByteValues + 8] = {};
};

}  // namespace segbin::cpu
