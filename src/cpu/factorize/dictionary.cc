#include "cpu/factorize/dictionary.h"

#include <algorithm>
#include <chrono>
#include <limits>

#include "core/arithmetic.h"
#include "core/prefetch.h"

namespace segbin::cpu::factorizing {
namespace {

/// The first tables have 2^9, 2^12 and 2^15 slots, and are replaced when a third full. That saves
/// probes, at a bounded cost in memory. From 2^17 slots on, a table doubles when two thirds full.
constexpr int kFirstBits[] = {9, 12, 15};
constexpr int kLaterBits = 17;

int bits_after(int bits) {
  const auto* const next = std::ranges::upper_bound(kFirstBits, bits);
  return next != std::end(kFirstBits) ? *next : std::max(bits + 1, kLaterBits);
}

// The multipliers are odd, so each step is a bijection, and keys of up to 8 bytes never share a
// hash.
std::uint64_t absorb(std::uint64_t state, std::uint64_t word) {
  state = (state ^ word) * 0x9E3779B97F4A7C15;
  return state ^ state >> 32;
}

std::uint64_t finish(std::uint64_t state) { return state * 0xD1342543DE82EF95; }

template <typename Word>
std::uint64_t load(const std::byte* bytes) {
  Word word = 0;
  std::memcpy(&word, bytes, sizeof word);
  return word;
}

/// A key of up to 8 bytes, as one word.
template <typename Half>
std::uint64_t load_ends(const std::byte* key, std::int64_t width) {
  return load<Half>(key) | load<Half>(key + width - sizeof(Half)) << 32;
}

/// For keys of more than 8 bytes. Shorter ones have different hashes, and so need no comparing.
bool differ(const std::byte* a, const std::byte* b, std::int64_t width) {
  std::uint64_t bits = load<std::uint64_t>(a + width - 8) ^ load<std::uint64_t>(b + width - 8);
  for (std::int64_t at = 0; at < width - 8 && bits == 0; at += 8) {
    bits = load<std::uint64_t>(a + at) ^ load<std::uint64_t>(b + at);
  }
  return bits != 0;
}

}  // namespace

// No result depends on the seed. It varies so that no input can be made to collide.
Dictionary::Dictionary(KeyList& keys)
    : keys_(keys),
      seed_(finish(absorb(0, std::chrono::steady_clock::now().time_since_epoch().count()))) {
  rebuild(kFirstBits[0]);
}

void Dictionary::hash(const std::byte* keys, std::int64_t count, std::uint64_t* hashes) const {
  const std::int64_t width = keys_.width();
  const std::uint64_t seed = seed_;
  const auto for_each = [&](const auto& state_of) {
#pragma GCC unroll 2
    for (std::int64_t i = 0; i < count; ++i) {
      __builtin_prefetch(core::address_ahead(keys, i * width + 2048));
      hashes[i] = finish(state_of(keys + i * width));
    }
  };
  if (width == 8) {
    for_each([&](const std::byte* key) { return absorb(seed, load<std::uint64_t>(key)); });
  } else if (width > 8) {
    for_each([&](const std::byte* key) {
      std::uint64_t state = seed;
      const std::byte* const last = key + width - 8;
      for (; key < last; key += 8) state = absorb(state, load<std::uint64_t>(key));
      return absorb(state, load<std::uint64_t>(last));
    });
  } else if (width >= 4) {
    for_each([&](auto* key) { return absorb(seed, load_ends<std::uint32_t>(key, width)); });
  } else if (width >= 2) {
    for_each([&](auto* key) { return absorb(seed, load_ends<std::uint16_t>(key, width)); });
  } else {
    for_each([&](auto* key) { return absorb(seed, width == 1 ? load<std::uint8_t>(key) : 0); });
  }
}

void Dictionary::fetch(const std::uint64_t* hashes, std::int64_t count) const {
  if (64 - shift_ < kLaterBits) return;
  for (std::int64_t i = 0; i < count; ++i) __builtin_prefetch(&slot(hashes[i], 0).id);
}

std::int64_t Dictionary::find(const std::byte* keys, std::int64_t count, std::int64_t* ids) const {
  std::uint64_t hashes[kBlockRows];
  hash(keys, count, hashes);
  fetch(hashes, count);

  // All keys take their first probe, then those that need it their second, and so on. A loop for
  // each key would end at a branch that cannot be predicted.
  const Slot* const slots = slots_;
  const int shift = shift_;
  const std::uint64_t last_slot = last_slot_;
  bool goes_on[kBlockRows];
  const auto take_probe = [&](std::int64_t row, std::uint64_t probe) {
    const Slot met = slots[((hashes[row] >> shift) + probe) & last_slot];
    ids[row] = met.id;
    return (met.hash != hashes[row]) & (met.id != kAbsent);
  };
  for (std::int64_t row = 0; row < count; ++row) goes_on[row] = take_probe(row, 0);
  std::uint16_t rows[kBlockRows];
  std::int64_t left = 0;
  for (std::int64_t row = 0; row < count; ++row) {
    rows[left] = static_cast<std::uint16_t>(row);
    left += static_cast<int>(goes_on[row]);
  }
  for (std::uint64_t probe = 1; left > 0; ++probe) {
    for (std::int64_t i = 0; i < left; ++i) goes_on[i] = take_probe(rows[i], probe);
    std::int64_t kept = 0;
    for (std::int64_t i = 0; i < left; ++i) {
      rows[kept] = rows[i];
      kept += static_cast<int>(goes_on[i]);
    }
    left = kept;
  }

  if (const std::int64_t width = keys_.width(); width > 8) {
    const std::byte* found[kBlockRows];
    for (std::int64_t row = 0; row < count; ++row) {
      const std::byte* const choices[] = {keys_[std::max<std::int64_t>(ids[row], 0)],
                                          keys + row * width};
      found[row] = choices[ids[row] == kAbsent];
      __builtin_prefetch(found[row] + 8);
    }
    for (std::int64_t row = 0; row < count; ++row) {
      if (differ(found[row], keys + row * width, width)) ids[row] = kAbsent;
    }
  }
  std::uint64_t absent = 0;
  for (std::int64_t row = 0; row < count; ++row)
    absent += static_cast<std::uint64_t>(ids[row]) >> 63;
  return static_cast<std::int64_t>(absent);
}

bool Dictionary::add(const std::byte* keys, std::int64_t count, std::int64_t* ids) {
  if (keys_.size() + count > std::numeric_limits<std::int32_t>::max()) return false;
  std::uint16_t rows[kBlockRows];
  std::int64_t wanted = 0;
  for (std::int64_t row = 0; row < count; ++row) {
    rows[wanted] = static_cast<std::uint16_t>(row);
    wanted += static_cast<int>(ids[row] == kAbsent);
  }
  const std::int64_t width = keys_.width();
  std::uint64_t hashes[kBlockRows];
  if (4 * wanted > count) {
    hash(keys, count, hashes);
    for (std::int64_t i = 0; i < wanted; ++i) hashes[i] = hashes[rows[i]];
  } else {
    for (std::int64_t i = 0; i < wanted; ++i) hash(keys + rows[i] * width, 1, hashes + i);
  }
  fetch(hashes, wanted);

  for (std::int64_t i = 0; i < wanted; ++i) {
    if (keys_.size() == capacity_) rebuild(bits_after(64 - shift_));
    const std::byte* const key = keys + rows[i] * width;
    for (std::uint64_t probe = 0; ids[rows[i]] == kAbsent; ++probe) {
      Slot& met = slot(hashes[i], probe);
      if (met.id == kAbsent) {
        met = {hashes[i], keys_.size()};
        keys_.push_back(key);
      } else if (met.hash != hashes[i] || (width > 8 && differ(keys_[met.id], key, width))) {
        continue;
      }
      ids[rows[i]] = met.id;
    }
  }
  return true;
}

void Dictionary::rebuild(int bits) {
  const std::int64_t size = std::int64_t{1} << bits;
  // The keys are hashed again, so that the old table can be freed before the new one is allocated.
  memory_.emplace(size * sizeof(Slot), core::Reuse::kNever);
  slots_ = static_cast<Slot*>(std::memset(memory_->data(), 0xFF, size * sizeof(Slot)));
  shift_ = 64 - bits;
  last_slot_ = size - 1;
  capacity_ = bits < kLaterBits ? size / 3 : size * 2 / 3;

  const std::int64_t step = std::min(kBlockRows, keys_.page_keys());
  for (const core::Range block : core::Chunks({0, keys_.size()}, step)) {
    std::uint64_t hashes[kBlockRows];
    hash(keys_[block.first], block.size, hashes);
    fetch(hashes, block.size);
    for (std::int64_t i = 0; i < block.size; ++i) {
      std::uint64_t probe = 0;
      while (slot(hashes[i], probe).id != kAbsent) ++probe;
      slot(hashes[i], probe) = {hashes[i], static_cast<std::int32_t>(block.first + i)};
    }
  }
}

}  // namespace segbin::cpu::factorizing
