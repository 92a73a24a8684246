#pragma once

#include <cstdint>

#include "cpu/keys/key_reader.h"

namespace segbin::cpu {

/// Calls `update(slot)` for each entry, in order.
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
    for (const std::uint32_t slot : batch) update(slot);
  }
  for (; i < count; ++i) update(slots[i]);
}

/// Adds one to each entry's slot of `counts`.
template <typename Count>
void count_slots(const Entries& entries, Count* counts) {
  if (!entries.has_long_runs()) {
    for_each_slot(entries, [counts](std::uint32_t slot) { counts[slot] += 1; });
    return;
  }
  constexpr int kRun = 16;
  const std::uint32_t* const slots = entries.slots;
  std::int64_t i = 0;
  for (; i + kRun <= entries.count; i += kRun) {
    entries.next_keys.fetch({i, kRun});
    std::uint32_t differences = 0;
#pragma GCC unroll 1  // Unrolled, it would not be vectorised.
    for (int k = 0; k < kRun; ++k) differences |= slots[i + k] ^ slots[i];
    if (differences == 0) {
      counts[slots[i]] += kRun;
    } else {
      for (int k = 0; k < kRun; ++k) counts[slots[i + k]] += 1;
    }
  }
  for (; i < entries.count; ++i) counts[slots[i]] += 1;
}

}  // namespace segbin::cpu
