#pragma once

#include <cstdint>

#include "cpu/bytes/counters.h"

namespace segbin::cpu {

/// Counts two bytes with one increment. That halves the stores, which limit the speed of
/// `ByteTables`.
///
/// A pair's row is the distance between its values on a circle of 256, and its column is the value
/// from which that distance is measured. Counters are narrow, so that they fit the first-level
/// cache. The counters of neighbouring rows share a word, which is added to as a whole: on Zen 3
/// that takes 1.1 cycles, and adding to a byte takes 1.8. Nothing stops a counter from wrapping,
/// but `add_to` finds out.
class PairTable {
 public:
  static constexpr int kMaxBits = 16;
  /// The pairs that are counted at a time.
  static constexpr int kStretch = 128;
  static constexpr int kMinPairs = 1024;

  /// The rows of words that the 129 rows of counters take.
  static constexpr int word_rows(int bits) { return 128 * bits / 32 + 1; }
  static constexpr std::int64_t bytes(int bits) {
    return word_rows(bits) * sizeof(std::uint32_t[kByteValues]);
  }

  /// Empties the table, and gives it counters of 4, 8 or 16 `bits`.
  void reset(int bits);

  /// Counts a prefix of the bytes and returns its length. The prefix is all the whole stretches. It
  /// is empty if there are too few pairs, or if they repeat so closely that each increment would
  /// wait for the one before.
  [[nodiscard]] std::int64_t count(const std::uint8_t* bytes, std::int64_t size);

  /// Returns false, and adds nothing, if a counter has wrapped.
  [[nodiscard]] bool add_to(std::int64_t* counts) const;

 private:
  alignas(core::kCacheLineBytes) std::uint32_t words_[(128 * kMaxBits / 32 + 1) * kByteValues];
  std::int64_t pairs_ = 0;
  int bits_ = kMaxBits;
};

}  // namespace segbin::cpu
