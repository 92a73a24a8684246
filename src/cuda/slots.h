// From each id to the row of the result that it adds to: only this code handles masks, pairs and
// range checks.
#pragma once

#include <cstdint>

#include "core/keys.h"
#include "cuda/array.h"
#include "cuda/groups.h"
#include "cuda/queue.h"

namespace segbin::cuda {

/// For dense ids of one batch that are their own slots.
template <typename Id>
struct PlainSlots {
  __device__ std::int64_t at(std::int64_t position) const {
    const std::int64_t id = ids[position];
    if (static_cast<std::uint64_t>(id) < static_cast<std::uint64_t>(bins)) return id;
    if (bad_id_flag != nullptr) atomicOr(bad_id_flag, 1U);
    return kNoSlot;
  }

  const Id* ids;
  std::int64_t size;
  std::int64_t bins;
  unsigned* bad_id_flag;
};

class Slots {
 public:
  /// `bad_id_flag` is raised for an id that is out of range, unless it is null.
  Slots(const core::Keys& keys, unsigned* bad_id_flag)
      : ids(ids_of(keys)),
        size(keys.rows()),
        length(keys.length),
        bins(keys.bins),
        mask_(keys.mask != nullptr ? *keys.mask : ids_of(keys)),
        second_(keys.pairs != nullptr ? keys.pairs->second : ids_of(keys)),
        by_offsets_(keys.ids == nullptr ? Groups::of(*keys.groups) : Groups{}),
        end_(keys.pairs != nullptr ? keys.pairs->classes : keys.bins),
        bad_id_flag_(bad_id_flag),
        has_mask_(keys.mask != nullptr),
        has_pairs_(keys.pairs != nullptr),
        folds_negative_ids_(keys.fold != core::Fold::kNone) {
    if (!has_pairs_ || !keys.pairs->ignore) return;
    ignored_ = *keys.pairs->ignore;
    // uint64 ids are read as signed, and must not match a negative value.
    has_ignored_ = ignored_ >= 0 || ids.dtype() != DType::kUInt64;
  }

  /// Whether the ids are dense, and each that is in range is its own bin.
  bool is_plain() const {
    return ids.is_dense() && by_offsets_.offsets.values == nullptr && !has_mask_ && !has_pairs_ &&
           !folds_negative_ids_;
  }

  template <typename Id>
  PlainSlots<Id> as_plain() const {
    return {ids.address<Id>(), size, bins, bad_id_flag_};
  }

  /// Calls `use` with `PlainSlots` where those serve, and else with this.
  template <typename Use>
  void visit(const Use& use) const {
    if (is_plain() && size == length) {
      if (ids.dtype() == DType::kInt32) return use(as_plain<std::int32_t>());
      if (ids.dtype() == DType::kInt64) return use(as_plain<std::int64_t>());
    }
    use(*this);
  }

  __device__ std::int64_t at(std::int64_t position) const {
    if (by_offsets_.offsets.values != nullptr) return by_offsets_.group_of(position);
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
  std::int64_t size;    // The ids of all the batches.
  std::int64_t length;  // The ids of one batch.
  std::int64_t bins;

 private:
  /// Keys that are offsets have no ids, and get an empty view.
  static TensorView ids_of(const core::Keys& keys) {
    return keys.ids != nullptr ? *keys.ids : TensorView(nullptr, DType::kInt32, {0});
  }

  __device__ bool accepts(std::int64_t id) const {
    if (id >= 0 && id < end_) return true;
    if (bad_id_flag_ != nullptr) atomicOr(bad_id_flag_, 1U);
    return false;
  }

  Array mask_;
  Array second_;
  Groups by_offsets_;
  std::int64_t end_;
  std::int64_t ignored_ = 0;
  unsigned* bad_id_flag_;
  bool has_mask_;
  bool has_pairs_;
  bool has_ignored_ = false;
  bool folds_negative_ids_;
};

/// Raises the bad-id flag of `slots` if an id is out of range, and does nothing else.
void check_ids(const Queue& queue, const Slots& slots);

}  // namespace segbin::cuda
