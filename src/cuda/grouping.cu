#include "cuda/grouping.h"

#include <algorithm>
#include <bit>
#include <limits>

#include "cuda/shared_memory.h"
#include "cuda/slots.h"
#include "cuda/sort.h"
#include "cuda/steps.h"
#include "cuda/tuning.h"

namespace segbin::cuda {
namespace {

template <typename AnySlots, typename Index>
__global__ void make_pairs(const __grid_constant__ AnySlots slots, std::int64_t spare_key,
                           Index* keys, Index* rows) {
  for (const std::int64_t row : by_thread(slots.size)) {
    const std::int64_t slot = slots.at(row);
    keys[row] = static_cast<Index>(slot == kNoSlot ? spare_key : slot);
    rows[row] = static_cast<Index>(row);
  }
}

/// A search for each group costs the same however the ids are spread.
template <typename Index>
__global__ void find_offsets(const Index* keys, std::int64_t ids, std::int64_t groups,
                             Index* offsets) {
  const auto key = [&](std::int64_t at) { return static_cast<std::int64_t>(keys[at]); };
  for (const std::int64_t group : by_thread(groups + 1)) {
    offsets[group] = static_cast<Index>(count_below(group, ids, key));
  }
}

constexpr int kRowBits = 12;
constexpr std::int64_t kMostIdsInABlock = 1 << kRowBits;
/// Limited because a single block searches for the offsets of all the groups.
constexpr std::int64_t kMostGroupsInABlock = 1 << 14;

/// The whole grouping in one launch: a bitonic sort of `padded` words, which is a power of two.
/// Each holds a slot above a row number, so no two are equal and the order is stable.
__global__ void group_few_ids(const __grid_constant__ Slots slots, std::int64_t groups,
                              unsigned padded, std::uint32_t* order, std::uint32_t* offsets) {
  auto* const words = shared_memory<std::uint32_t>();
  for (const std::int64_t row : within_block(padded)) {
    const std::int64_t slot = row < slots.size ? slots.at(row) : kNoSlot;
    words[row] = static_cast<std::uint32_t>((slot == kNoSlot ? groups : slot) << kRowBits | row);
  }
  __syncthreads();

  for (unsigned run = 2; run <= padded; run *= 2) {
    for (unsigned distance = run / 2; distance > 0; distance /= 2) {
      for (unsigned pair = threadIdx.x; pair < padded / 2; pair += blockDim.x) {
        const unsigned low = 2 * pair - (pair & (distance - 1));
        const std::uint32_t first = words[low];
        const std::uint32_t second = words[low + distance];
        if ((first > second) != ((low & run) == 0)) continue;
        words[low] = second;
        words[low + distance] = first;
      }
      __syncthreads();
    }
  }

  for (const std::int64_t entry : within_block(slots.size)) {
    order[entry] = words[entry] % (1U << kRowBits);
  }
  const auto key = [&](std::int64_t at) { return std::int64_t{words[at] >> kRowBits}; };
  for (const std::int64_t group : within_block(groups + 1)) {
    offsets[group] = static_cast<std::uint32_t>(count_below(group, slots.size, key));
  }
}

/// The sort key for rows without a slot. If no row can be dropped, the last slot's key serves,
/// because one more key could cost another pass of the radix sort.
std::int64_t spare_key_of(const core::Keys& keys) {
  const bool drops = keys.out_of_range == OutOfRange::kDrop || keys.mask != nullptr ||
                     keys.pairs != nullptr || keys.fold != core::Fold::kNone;
  return drops ? keys.slots() : std::max<std::int64_t>(keys.slots() - 1, 0);
}

}  // namespace

Grouping::Grouping(const Queue& queue, const core::Keys& keys, core::ScratchLayout& layout)
    : queue_(queue),
      keys_(keys),
      findings_(queue, keys.out_of_range, Overflow::kImpossible, layout),
      spare_key_(spare_key_of(keys)),
      key_bits_(static_cast<int>(std::bit_width(static_cast<std::uint64_t>(spare_key_) | 1))),
      is_wide_(tuning().forces_wide_indices ||
               std::max(keys.rows(), keys.slots()) > std::numeric_limits<std::int32_t>::max()),
      fits_a_block_(!is_wide_ && keys.rows() <= kMostIdsInABlock &&
                    keys.slots() <= kMostGroupsInABlock) {
  if (keys.groups) return;
  if (is_wide_) {
    reserve<std::uint64_t>(layout);
  } else {
    reserve<std::uint32_t>(layout);
  }
}

template <typename Index>
void Grouping::reserve(core::ScratchLayout& layout) {
  offsets_at_ = layout.reserve((core::Int128{keys_.slots()} + 1) * sizeof(Index));
  for (std::int64_t& at : buffers_at_) {
    at = layout.reserve(core::Int128{keys_.rows()} * sizeof(Index));
    if (fits_a_block_) return;
  }
  PairBuffers<Index> none = {};
  sort_pairs(queue_, none, static_cast<Index>(keys_.rows()), key_bits_, nullptr, work_bytes_);
  work_at_ = layout.reserve(work_bytes_);
}

std::optional<Groups> Grouping::run(const core::Scratch& scratch) const {
  if (keys_.groups) return Groups::of(*keys_.groups);
  findings_.start(scratch);
  if (fits_a_block_) return sort_in_a_block(scratch);
  return is_wide_ ? sort_by_radix<std::uint64_t>(scratch) : sort_by_radix<std::uint32_t>(scratch);
}

std::optional<Groups> Grouping::sort_in_a_block(const core::Scratch& scratch) const {
  auto* const order = scratch.at<std::uint32_t>(buffers_at_[0]);
  auto* const offsets = scratch.at<std::uint32_t>(offsets_at_);
  const unsigned padded = std::bit_ceil(static_cast<unsigned>(keys_.rows()));
  const int threads = static_cast<int>(
      std::clamp<std::int64_t>(std::max<std::int64_t>(padded, keys_.slots()) / 4, kWarpSize, 512));
  queue_.launch(group_few_ids, {1, threads, padded * sizeof(std::uint32_t)},
                Slots(keys_, findings_.bad_id_flag(scratch)), keys_.slots(), padded, order,
                offsets);
  if (findings_.await(scratch) != core::Outcome::kDone) return std::nullopt;
  return Groups{{offsets, false}, {order, false}, keys_.slots()};
}

template <typename Index>
std::optional<Groups> Grouping::sort_by_radix(const core::Scratch& scratch) const {
  const auto buffer = [&](int which) { return scratch.at<Index>(buffers_at_[which]); };
  const std::int64_t ids = keys_.rows();
  PairBuffers<Index> pairs = {{buffer(0), buffer(1)}, {buffer(2), buffer(3)}, 0};
  Slots(keys_, findings_.bad_id_flag(scratch)).visit([&]<typename AnySlots>(const AnySlots& slots) {
    queue_.launch(make_pairs<AnySlots, Index>, thread_for_each(ids), slots, spare_key_,
                  pairs.keys[0], pairs.values[0]);
  });
  if (findings_.await(scratch) != core::Outcome::kDone) return std::nullopt;

  std::size_t work_bytes = work_bytes_;
  sort_pairs(queue_, pairs, static_cast<Index>(ids), key_bits_, scratch.at<void>(work_at_),
             work_bytes);
  auto* const offsets = scratch.at<Index>(offsets_at_);
  queue_.launch(find_offsets<Index>, thread_for_each(keys_.slots() + 1), pairs.keys[pairs.current],
                ids, keys_.slots(), offsets);
  return Groups{{offsets, is_wide_}, {pairs.values[pairs.current], is_wide_}, keys_.slots()};
}

}  // namespace segbin::cuda
