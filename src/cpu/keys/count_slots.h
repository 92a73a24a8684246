#pragma once

#include <cstdint>

#include "cpu/keys/key_reader.h"

namespace segbin::cpu {

/// Calls `update(slot, turn)` for each entry, in order, with `turn` as in `for_each_inside`.
template <typename Update>
void for_each_slot(const Entries& entries, const Update& update) {
  // A batch of slots is loaded before the first is used, as a load that follows a store may have to
  // wait for that store's address: 0.25 against 0.32 ns a count on Zen 5.
  constexpr int kBatch = 8;
  const std::uint32_t* const slots = entries.slots;
  const Lookahead next_keys = entries.next_keys;
  const std::int64_t count = entries.count;
  std::int64_t i = 0;
  for (; i + kBatch <= count; i += kBatch) {
    next_keys.fetch(i);
    std::uint32_t batch[kBatch];
    for (int k = 0; k < kBatch; ++k) batch[k] = slots[i + k];
#pragma GCC unroll 8
    for (int k = 0; k < kBatch; ++k) update(batch[k], k);
  }
  for (; i < count; ++i) update(slots[i], 0);
}

/// Counts `kRun` slots, with one addition if they are all equal, and otherwise in shorter runs.
template <int kRun, typename Count>
void count_runs(const std::uint32_t* slots, Count* counts) {
  std::uint32_t differences = slots[0] ^ slots[kRun - 1];
  if (differences == 0) {
#pragma GCC unroll 4  // Unrolled in full, it would not be vectorised.
    for (int i = 0; i < kRun; ++i) differences |= slots[i] ^ slots[0];
  }
  if (differences == 0) {
    counts[slots[0]] += kRun;
  } else if constexpr (kRun > 16) {
    for (int i = 0; i < kRun; i += 16) count_runs<16>(slots + i, counts);
  } else {
    for (int i = 0; i < kRun; ++i) counts[slots[i]] += 1;
  }
}

/// Adds one to each entry's slot of `counts`.
template <typename Count>
void count_slots(const Entries& entries, Count* counts) {
  if (!entries.has_long_runs()) {
    for_each_slot(entries, [counts](std::uint32_t slot, int /*turn*/) { counts[slot] += 1; });
    return;
  }
  constexpr int kRun = 64;
  std::int64_t i = 0;
  for (; i + kRun <= entries.count; i += kRun) {
    entries.next_keys.fetch_far({i, kRun});
    count_runs<kRun>(entries.slots + i, counts);
  }
  for (; i < entries.count; ++i) counts[entries.slots[i]] += 1;
}

}  // namespace segbin::cpu
