// Sorts the row numbers by slot, keeping index order within each, unless a `Segments` has done so.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "core/scratch.h"
#include "cuda/findings.h"
#include "cuda/groups.h"
#include "cuda/queue.h"

namespace segbin::cuda {

class Grouping {
 public:
  Grouping(const Queue& queue, const core::Keys& keys, core::ScratchLayout& layout);

  /// None if an id is refused. Rows without a slot follow the last group.
  std::optional<Groups> run(const core::Scratch& scratch) const;

 private:
  template <typename Index>
  void reserve(core::ScratchLayout& layout);

  std::optional<Groups> sort_in_a_block(const core::Scratch& scratch) const;

  template <typename Index>
  std::optional<Groups> sort_by_radix(const core::Scratch& scratch) const;

  const Queue& queue_;
  const core::Keys& keys_;
  Findings findings_;
  /// The sort key of the rows without a slot.
  std::int64_t spare_key_;
  int key_bits_;
  bool is_wide_;
  bool fits_a_block_;
  std::int64_t buffers_at_[4] = {};
  std::int64_t offsets_at_ = 0;
  std::int64_t work_at_ = 0;
  std::size_t work_bytes_ = 0;
};

}  // namespace segbin::cuda
