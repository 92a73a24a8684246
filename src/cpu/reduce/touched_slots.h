// For a call with `accumulate` that adds few rows to a large result. The slots that the rows touch
// are copied to a small result, the call is made on that, and they are copied back. So its time
// depends on the rows alone, whatever it reduces.
#pragma once

#include <cstdint>
#include <span>

#include "core/keys.h"
#include "core/parallel.h"
#include "core/problems.h"
#include "core/scratch.h"

namespace segbin::cpu {

class TouchedSlots {
 public:
  /// Whether this is quicker than going through all the slots, of `slot_bytes` each.
  static bool pays(const core::Keys& keys, std::int64_t slot_bytes);

  /// One of the results, which has a row of `width` elements for each slot.
  struct Copy {
    const MutableTensorView* whole;
    std::int64_t offset;  // In the scratch memory.
  };

  TouchedSlots(const core::Keys& keys, std::int64_t width, core::ScratchLayout& layout);

  Copy reserve_copy(const MutableTensorView& whole, core::ScratchLayout& layout) const;

  // The arguments of the small call. Without `scratch` they have no data, and serve for its plan.
  TensorView ids(const core::Scratch* scratch) const;
  core::Keys keys(const TensorView& ids) const;
  MutableTensorView view(const Copy& copy, const core::Scratch* scratch) const;

  /// Returns the outcome of `call()`, or `kBadId` without calling it.
  template <typename SmallCall>
  core::Outcome run(std::span<const Copy> copies, const core::Scratch& scratch,
                    core::Threads threads, const SmallCall& call) const {
    const std::int64_t touched = renumber(scratch);
    if (touched < 0) return core::Outcome::kBadId;
    for (const Copy& copy : copies) move<false>(copy, touched, scratch, threads);
    const core::Outcome outcome = call();
    if (outcome != core::Outcome::kDone) return outcome;
    for (const Copy& copy : copies) move<true>(copy, touched, scratch, threads);
    return outcome;
  }

 private:
  /// Numbers the slots in order of appearance. Returns how many there are, or -1 for a bad id.
  std::int64_t renumber(const core::Scratch& scratch) const;

  template <bool kToWhole>
  void move(const Copy& copy, std::int64_t touched, const core::Scratch& scratch,
            core::Threads threads) const;

  const core::Keys& keys_;
  std::int64_t width_;
  int hash_bits_;
  std::int64_t hash_table_at_;
  std::int64_t ids_at_;
  std::int64_t slots_at_;
};

}  // namespace segbin::cpu
