// A hash table that numbers keys in the order in which they are added.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "core/memory.h"
#include "cpu/factorize/key_list.h"

namespace segbin::cpu::factorizing {

/// The most keys that are handled at once. Their slots are fetched from memory together.
inline constexpr std::int64_t kBlockRows = 256;

/// The id of a key that is not known yet.
inline constexpr std::int64_t kAbsent = -1;

/// Uses linear probing. Beyond its first few sizes, the table takes at most 36 bytes a key.
class Dictionary {
 public:
  /// `keys` must be empty. It receives the keys that are added.
  explicit Dictionary(KeyList& keys);

  /// Writes the ids of `count` contiguous keys, and returns how many got `kAbsent`. When two hashes
  /// collide, a key that is present may get `kAbsent` too, which `add` corrects. The dictionary
  /// must not be empty. Several threads may call this at once.
  std::int64_t find(const std::byte* keys, std::int64_t count, std::int64_t* ids) const;

  /// Replaces each `kAbsent` among `ids`, and adds the keys that are new. Returns false if the
  /// number of keys might pass int32's range.
  bool add(const std::byte* keys, std::int64_t count, std::int64_t* ids);

 private:
  struct [[gnu::packed]] Slot {
    std::uint64_t hash;
    std::int32_t id;  // `kAbsent` in an empty slot.
  };

  Slot& slot(std::uint64_t hash, std::uint64_t probe) const {
    return slots_[((hash >> shift_) + probe) & last_slot_];
  }

  void hash(const std::byte* keys, std::int64_t count, std::uint64_t* hashes) const;
  void fetch(const std::uint64_t* hashes, std::int64_t count) const;
  void rebuild(int bits);

  KeyList& keys_;
  std::uint64_t seed_;
  std::optional<core::Buffer> memory_;
  Slot* slots_ = nullptr;
  int shift_ = 0;
  std::uint64_t last_slot_ = 0;
  std::int64_t capacity_ = 0;
};

}  // namespace segbin::cpu::factorizing
