#include "cpu/reduce/touched_slots.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "cpu/keys/key_reader.h"
#include "cpu/rows/rows.h"

namespace segbin::cpu {
namespace {

using core::Range;

constexpr std::uint32_t kNone = ~0U;

// Nanoseconds on Ice Lake. A touched slot misses the cache, and is copied both ways.
constexpr double kPerCall = 500;
constexpr double kPerRow = 25;
constexpr double kPerTouchedByte = 0.4;
constexpr double kPerSlot = 0.5;
constexpr double kPerSlotByte = 0.08;

}  // namespace

bool TouchedSlots::pays(const Keys& keys, std::int64_t slot_bytes) {
  if (keys.fold != core::Fold::kNone || keys.slots() > kMaxWindow) return false;
  const auto bytes = static_cast<double>(slot_bytes);
  return kPerCall + static_cast<double>(keys.rows()) * (kPerRow + bytes * kPerTouchedByte) <
         static_cast<double>(keys.slots()) * (kPerSlot + bytes * kPerSlotByte);
}

TouchedSlots::TouchedSlots(const Keys& keys, std::int64_t width, core::ScratchLayout& layout)
    : keys_(keys),
      width_(width),
      hash_bits_(std::bit_width(static_cast<std::uint64_t>(keys.rows())) + 1),
      hash_table_at_(layout.reserve(sizeof(std::uint32_t) << hash_bits_)),
      ids_at_(layout.reserve(keys.rows() * sizeof(std::uint32_t))),
      slots_at_(layout.reserve(keys.rows() * sizeof(std::uint32_t))) {}

TouchedSlots::Copy TouchedSlots::reserve_copy(const MutableTensorView& whole,
                                              core::ScratchLayout& layout) const {
  return {&whole, layout.reserve(keys_.rows() * width_ * size_of(whole.dtype()))};
}

TensorView TouchedSlots::ids(const core::Scratch* scratch) const {
  return {scratch != nullptr ? scratch->at<void>(ids_at_) : nullptr, DType::kInt32, {keys_.rows()}};
}

Keys TouchedSlots::keys(const TensorView& ids) const {
  return {.ids = &ids, .length = ids.size(), .bins = ids.size(), .out_of_range = OutOfRange::kDrop};
}

MutableTensorView TouchedSlots::view(const Copy& copy, const core::Scratch* scratch) const {
  return {scratch != nullptr ? scratch->at<void>(copy.offset) : nullptr,
          copy.whole->dtype(),
          {keys_.rows(), width_}};
}

std::int64_t TouchedSlots::renumber(const core::Scratch& scratch) const {
  auto* const hash_table = scratch.at<std::uint32_t>(hash_table_at_);
  auto* const ids = scratch.at<std::uint32_t>(ids_at_);
  auto* const slots = scratch.at<std::uint32_t>(slots_at_);
  const std::uint64_t last = (std::uint64_t{1} << hash_bits_) - 1;
  std::fill_n(hash_table, last + 1, kNone);
  std::uint32_t touched = 0;
  KeyReader reader(keys_);
  for (const Range block : core::Chunks({0, keys_.rows()}, kBlockKeys)) {
    reader.select_any(block).list_all(block.size, kNone, ids + block.first);
    for (std::uint32_t& id : std::span(ids + block.first, block.size)) {
      if (id == kNone) continue;
      std::uint64_t at = id * 0x9E3779B97F4A7C15 >> (64 - hash_bits_);  // 2^64 / the golden ratio.
      while (hash_table[at] != kNone && slots[hash_table[at]] != id) at = (at + 1) & last;
      if (hash_table[at] == kNone) {
        slots[touched] = id;
        hash_table[at] = touched++;
      }
      id = hash_table[at];
    }
  }
  return reader.saw_bad_id() ? -1 : std::int64_t{touched};
}

template <bool kToWhole>
void TouchedSlots::move(const Copy& copy, std::int64_t touched, const core::Scratch& scratch,
                        core::Threads threads) const {
  const MutableRows whole(*copy.whole, width_);
  const std::int64_t row_bytes = width_ * size_of(whole.dtype());
  auto* const small = scratch.at<std::byte>(copy.offset);
  const RowList slots{scratch.at<std::uint32_t>(slots_at_), touched, touched};
  threads = threads.for_work(touched * (kPerRow + row_bytes * kPerTouchedByte) / 4);
  core::parallel_runs(threads, touched, [&](Range run, int /*worker*/) {
    std::byte* const rows = small + run.first * row_bytes;
    if constexpr (kToWhole) {
      whole.write(slots.slice(run), {0, width_}, whole.dtype(), rows);
    } else {
      whole.read(slots.slice(run), {0, width_}, whole.dtype(), rows);
    }
  });
  if (!kToWhole) std::memset(small + touched * row_bytes, 0, (keys_.rows() - touched) * row_bytes);
}

template void TouchedSlots::move<false>(const Copy&, std::int64_t, const core::Scratch&,
                                        core::Threads) const;
template void TouchedSlots::move<true>(const Copy&, std::int64_t, const core::Scratch&,
                                       core::Threads) const;

}  // namespace segbin::cpu
