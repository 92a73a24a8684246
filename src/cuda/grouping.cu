#include "cuda/grouping.h"

#include <algorithm>
#include <bit>
#include <limits>

#include "cuda/sort.h"
#include "cuda/steps.h"
#include "cuda/tuning.h"

namespace segbin::cuda {
namespace {

template <typename Index>
__global__ void make_pairs(const __grid_constant__ Slots slots, std::int64_t groups, Index* keys,
                           Index* positions) {
  for (const std::int64_t position : by_thread(slots.size)) {
    const std::int64_t slot = slots.at(position);
    keys[position] = static_cast<Index>(slot == kNoSlot ? groups : slot);
    positions[position] = static_cast<Index>(position);
  }
}

/// A search for each group costs the same however the ids are spread.
__global__ void find_offsets(Indices keys, std::int64_t ids, std::int64_t groups,
                             std::int64_t* offsets) {
  for (const std::int64_t group : by_thread(groups + 1)) {
    std::int64_t low = 0;
    std::int64_t high = ids;
    while (low < high) {
      const std::int64_t middle = low + (high - low) / 2;
      if (keys[middle] < group) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    offsets[group] = low;
  }
}

}  // namespace

Grouping::Grouping(const Queue& queue, std::int64_t ids, std::int64_t groups,
                   core::ScratchLayout& layout)
    : queue_(queue),
      ids_(ids),
      groups_(groups),
      key_bits_(static_cast<int>(std::bit_width(static_cast<std::uint64_t>(groups)))),
      is_wide_(tuning().forces_wide_indices ||
               std::max(ids, groups) > std::numeric_limits<std::int32_t>::max()),
      offsets_at_(layout.reserve((core::Int128{groups} + 1) * sizeof(std::int64_t))) {
  if (is_wide_) {
    reserve<std::uint64_t>(layout);
  } else {
    reserve<std::uint32_t>(layout);
  }
}

template <typename Index>
void Grouping::reserve(core::ScratchLayout& layout) {
  for (std::int64_t& at : buffers_at_) at = layout.reserve(core::Int128{ids_} * sizeof(Index));
  PairBuffers<Index> none = {};
  sort_pairs(queue_, none, static_cast<Index>(ids_), key_bits_, nullptr, work_bytes_);
  work_at_ = layout.reserve(work_bytes_);
}

Groups Grouping::run(const Slots& slots, const core::Scratch& scratch) const {
  return is_wide_ ? run_as<std::uint64_t>(slots, scratch) : run_as<std::uint32_t>(slots, scratch);
}

template <typename Index>
Groups Grouping::run_as(const Slots& slots, const core::Scratch& scratch) const {
  const auto buffer = [&](int which) { return scratch.at<Index>(buffers_at_[which]); };
  PairBuffers<Index> pairs = {{buffer(0), buffer(1)}, {buffer(2), buffer(3)}, 0};
  queue_.launch(make_pairs<Index>, thread_for_each(ids_), slots, groups_, pairs.keys[0],
                pairs.values[0]);
  std::size_t work_bytes = work_bytes_;
  sort_pairs(queue_, pairs, static_cast<Index>(ids_), key_bits_, scratch.at<void>(work_at_),
             work_bytes);

  const Indices keys = {pairs.keys[pairs.current], is_wide_};
  auto* const offsets = scratch.at<std::int64_t>(offsets_at_);
  queue_.launch(find_offsets, thread_for_each(groups_ + 1), keys, ids_, groups_, offsets);
  return {keys, {pairs.values[pairs.current], is_wide_}, offsets, groups_};
}

}  // namespace segbin::cuda
