// Sorts the positions of the ids by slot, keeping index order within each.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/scratch.h"
#include "cuda/queue.h"
#include "cuda/slots.h"

namespace segbin::cuda {

/// Unsigned integers of 32 bits where those suffice, and else of 64.
struct Indices {
  __device__ std::int64_t operator[](std::int64_t at) const {
    return is_wide ? static_cast<const std::int64_t*>(values)[at]
                   : static_cast<const std::uint32_t*>(values)[at];
  }

  const void* values;
  bool is_wide;
};

/// An entry is a place in the sorted order. Ids without a slot come last, under the key `count`.
struct Groups {
  __device__ core::Range entries_of(std::int64_t group) const {
    return {offsets[group], offsets[group + 1] - offsets[group]};
  }

  Indices keys;
  Indices positions;
  const std::int64_t* offsets;
  std::int64_t count;
};

class Grouping {
 public:
  Grouping(const Queue& queue, std::int64_t ids, std::int64_t groups, core::ScratchLayout& layout);

  Groups run(const Slots& slots, const core::Scratch& scratch) const;

 private:
  template <typename Index>
  void reserve(core::ScratchLayout& layout);

  template <typename Index>
  Groups run_as(const Slots& slots, const core::Scratch& scratch) const;

  const Queue& queue_;
  std::int64_t ids_;
  std::int64_t groups_;
  int key_bits_;
  bool is_wide_;
  std::int64_t buffers_at_[4] = {};
  std::int64_t offsets_at_;
  std::int64_t work_at_ = 0;
  std::size_t work_bytes_ = 0;
};

}  // namespace segbin::cuda
