// What kernels find wrong with their input, and how that gets back to the caller.
#pragma once

#include <cstdint>

#include "core/problems.h"
#include "core/scratch.h"
#include "cuda/queue.h"

namespace segbin::cuda {

/// In device memory. Each is zero until a kernel raises it.
struct Flags {
  unsigned bad_id;
  unsigned overflow;
};

enum class Overflow {
  kImpossible,
  kRemote,  ///< Only if `out` is already near its limit, so it is not worth a wait.
  kPossible,
};

/// Only a call that may fail on its values waits for the stream.
class Findings {
 public:
  Findings(const Queue& queue, OutOfRange out_of_range, Overflow overflow,
           core::ScratchLayout& layout)
      : queue_(queue),
        checks_ids_(out_of_range == OutOfRange::kRaise),
        may_overflow_(overflow == Overflow::kPossible ||
                      (overflow == Overflow::kRemote && checks_ids_)),
        flags_at_(checks_ids_ || may_overflow_ ? layout.reserve(sizeof(Flags)) : 0) {}

  /// Call this before queuing any other work.
  void start(const core::Scratch& scratch) const {
    if (checks_ids_) queue_.require_may_wait("to hear of ids out of range; let it drop them");
    if (checks_ids_ || may_overflow_) queue_.clear(flags(scratch), sizeof(Flags));
  }

  /// Null if such ids are dropped.
  unsigned* bad_id_flag(const core::Scratch& scratch) const {
    return checks_ids_ ? &flags(scratch)->bad_id : nullptr;
  }

  /// Null if the call does not wait for the stream, and so could not read the flag.
  unsigned* overflow_flag(const core::Scratch& scratch) const {
    return reports_overflow() ? &flags(scratch)->overflow : nullptr;
  }

  /// Call this before the first write to the result.
  core::Outcome await(const core::Scratch& scratch) const {
    Flags found = {};
    if (checks_ids_ || reports_overflow()) queue_.fetch(flags(scratch), 1, &found);
    if (found.bad_id != 0) return core::Outcome::kBadId;
    return found.overflow != 0 ? core::Outcome::kOverflow : core::Outcome::kDone;
  }

 private:
  Flags* flags(const core::Scratch& scratch) const { return scratch.at<Flags>(flags_at_); }
  bool reports_overflow() const { return may_overflow_ && !queue_.is_capturing(); }

  const Queue& queue_;
  bool checks_ids_;
  bool may_overflow_;
  std::int64_t flags_at_;
};

}  // namespace segbin::cuda
