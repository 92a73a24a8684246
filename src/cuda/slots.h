// From each id to the row of the result that it adds to: masks, pairs and range checks end here.
#pragma once

#include <cstdint>

#include "core/keys.h"
#include "cuda/array.h"
#include "cuda/queue.h"

namespace segbin::cuda {

inline constexpr std::int64_t kNoSlot = -1;

class Slots {
 public:
  /// `bad_id_flag` is raised for an id that is out of range, unless it is null.
  Slots(const core::Keys& keys, unsigned* bad_id_flag)
      : ids(*keys.ids),
        size(keys.rows()),
        length(keys.length),
        bins(keys.bins),
        mask_(keys.mask != nullptr ? *keys.mask : *keys.ids),
        second_(keys.pairs != nullptr ? keys.pairs->second : *keys.ids),
        end_(keys.pairs != nullptr ? keys.pairs->classes : keys.bins),
        bad_id_flag_(bad_id_flag),
        has_mask_(keys.mask != nullptr),
        has_pairs_(keys.pairs != nullptr),
        folds_negative_ids_(keys.fold != core::Fold::kNone) {
    if (!has_pairs_ || !keys.pairs->ignore) return;
    ignored_ = *keys.pairs->ignore;
    has_ignored_ = ignored_ >= 0 || ids.dtype() != DType::kUInt64;  // Those are read as signed.
  }

  __device__ std::int64_t at(std::int64_t position) const {
    return of(ids.read<std::int64_t>(position), position, size == length ? 0 : position / length);
  }

  /// For a kernel that has read the id at `position`, and knows its batch.
  __device__ std::int64_t of(std::int64_t id, std::int64_t position, std::int64_t batch) const {
    if (has_mask_ && mask_.load<std::uint8_t>(position) == 0) return kNoSlot;
    if (has_ignored_ && id == ignored_) return kNoSlot;
    if (folds_negative_ids_ && batch > 0 && id < 0 && id >= -bins) return batch * bins + id;
    if (!accepts(id)) return kNoSlot;
    if (!has_pairs_) return batch * bins + id;
    const auto second = second_.read<std::int64_t>(position);
    return accepts(second) ? id * end_ + second : kNoSlot;
  }

  Array ids;
  std::int64_t size;    // Of all the batches.
  std::int64_t length;  // Of each.
  std::int64_t bins;

 private:
  __device__ bool accepts(std::int64_t id) const {
    if (id >= 0 && id < end_) return true;
    if (bad_id_flag_ != nullptr) atomicOr(bad_id_flag_, 1U);
    return false;
  }

  Array mask_;
  Array second_;
  std::int64_t end_;
  std::int64_t ignored_ = 0;
  unsigned* bad_id_flag_;
  bool has_mask_;
  bool has_pairs_;
  bool has_ignored_ = false;
  bool folds_negative_ids_;
};

/// Only raises the flag, for a call whose result is empty.
void check_ids(const Queue& queue, const Slots& slots);

}  // namespace segbin::cuda
