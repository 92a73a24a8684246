// The number of rows in each slot, which takes no sort: a `Segments` knows it, and ids are counted.
#pragma once

#include <cstdint>
#include <optional>

#include "core/scratch.h"
#include "cuda/counting.h"
#include "cuda/findings.h"

namespace segbin::cuda {

struct SlotSizes {
  __device__ std::int64_t operator[](std::int64_t slot) const {
    return counts != nullptr ? static_cast<std::int64_t>(counts[slot])
                             : groups.entries_of(slot).size;
  }

  const Counter* counts;
  Groups groups;
};

/// Checks the ids, and finds the sizes if they are wanted.
class Census {
 public:
  Census(const Queue& queue, const core::Keys& keys, bool wants_sizes, core::ScratchLayout& layout)
      : queue_(queue),
        keys_(keys),
        findings_(queue, keys.out_of_range, Overflow::kImpossible, layout),
        counts_(wants_sizes && !keys.groups && keys.slots() > 0),
        counts_at_(layout.reserve(counts_ ? core::Int128{keys.slots()} * sizeof(Counter) : 0)) {}

  /// None if an id is refused.
  std::optional<SlotSizes> run(const core::Scratch& scratch) const {
    findings_.start(scratch);
    const Slots slots(keys_, findings_.bad_id_flag(scratch));
    Counter* const counts = counts_ ? scratch.at<Counter>(counts_at_) : nullptr;
    if (counts_) {
      queue_.clear(counts, keys_.slots() * std::int64_t{sizeof(Counter)});
      count_ids(queue_, slots, counts);
    } else if (keys_.out_of_range == OutOfRange::kRaise) {
      check_ids(queue_, slots);
    }
    if (findings_.await(scratch) != core::Outcome::kDone) return std::nullopt;
    return SlotSizes{counts, keys_.groups ? Groups::of(*keys_.groups) : Groups{}};
  }

 private:
  const Queue& queue_;
  const core::Keys& keys_;
  Findings findings_;
  bool counts_;
  std::int64_t counts_at_;
};

}  // namespace segbin::cuda
