#include "cpu/ids/slots.h"

#include <algorithm>
#include <type_traits>

#include "core/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/ids/slots.cc"
#include <hwy/foreach_target.h>

#include "core/vectors-inl.h"

// The loops that mix element widths are left to the compiler's vectoriser, which packs them better
// than Highway 1.0 can express. They use masks in place of branches for that reason.
HWY_BEFORE_NAMESPACE();
namespace segbin::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using core::Range;
using core::HWY_NAMESPACE::kLanes;

constexpr std::uint32_t kNoSlot = 0xFFFFFFFF;

template <typename Word>
HWY_INLINE Word all_bits_if(bool condition) {
  return Word{0} - static_cast<Word>(condition);
}

template <typename Id>
bool to_slots(const Id* HWY_RESTRICT ids, std::int64_t count, Range window,
              std::uint32_t* HWY_RESTRICT slots) {
  using Word = std::make_unsigned_t<Id>;
  Word any_bits = 0;
  std::uint32_t largest = 0;
  for (std::int64_t i = 0; i < count; ++i) {
    const Word offset = static_cast<Word>(ids[i]) - static_cast<Word>(window.first);
    any_bits |= offset;
    slots[i] = static_cast<std::uint32_t>(offset);
    largest = std::max(largest, slots[i]);
  }
  return any_bits <= kNoSlot && largest < window.size;
}

const std::uint32_t* slots_if_all_inside(const IdBlock& ids, Range window, std::uint32_t* buffer) {
  if (ids.wide != nullptr) return to_slots(ids.wide, ids.count, window, buffer) ? buffer : nullptr;
  if (window.first != 0) return to_slots(ids.narrow, ids.count, window, buffer) ? buffer : nullptr;
  const auto* in_place = reinterpret_cast<const std::uint32_t*>(ids.narrow);
  std::uint32_t largest = 0;
  for (std::int64_t i = 0; i < ids.count; ++i) largest = std::max(largest, in_place[i]);
  return largest < window.size ? in_place : nullptr;
}

/// Writes each id's slot, or `kNoSlot`.
template <bool kMasked, typename Id>
Selection mark(const Id* HWY_RESTRICT ids, const std::uint8_t* HWY_RESTRICT kept,
               std::int64_t count, Range window, std::int64_t valid_end,
               std::uint32_t* HWY_RESTRICT slots) {
  using Word = std::make_unsigned_t<Id>;
  const auto first = static_cast<Word>(window.first);
  const auto size = static_cast<Word>(window.size);
  const auto last_valid = static_cast<Word>(valid_end - 1);
  Word negative = 0;  // Only the sign bits of these two count.
  Word too_large = 0;
  for (std::int64_t i = 0; i < count; ++i) {
    const Word keep = all_bits_if<Word>(!kMasked || kept[i] != 0);
    const auto id = static_cast<Word>(ids[i]);
    negative |= id & keep;
    too_large |= (last_valid - id) & keep;
    const Word offset = (id - first) | ~keep;
    slots[i] = static_cast<std::uint32_t>(offset < size ? offset : ~Word{0});
  }
  return {0, static_cast<Id>(negative | too_large) < 0, static_cast<Id>(negative) < 0};
}

/// Removes each `kNoSlot`, and returns how many slots are left.
std::int64_t pack(std::uint32_t* slots, std::uint32_t* positions, std::int64_t count) {
  const hn::ScalableTag<std::uint32_t> d;
  const auto no_slot = hn::Set(d, kNoSlot);
  hn::StoreU(no_slot, d, slots + count);
  auto position = hn::Iota(d, 0);
  std::int64_t packed = 0;
  for (std::int64_t i = 0; i < count; i += kLanes<std::uint32_t>) {
    const auto slot = hn::LoadU(d, slots + i);
    const auto inside = hn::Ne(slot, no_slot);
    // CompressStore would use the instruction's memory form, which is very slow on Zen 4.
    hn::StoreU(hn::Compress(slot, inside), d, slots + packed);
    hn::StoreU(hn::Compress(position, inside), d, positions + packed);
    packed += static_cast<std::int64_t>(hn::CountTrue(d, inside));
    position = hn::Add(position, hn::Set(d, kLanes<std::uint32_t>));
  }
  return packed;
}

Selection select_slots(const IdBlock& ids, Range window, std::int64_t valid_end,
                       std::uint32_t* slots, std::uint32_t* positions) {
  const auto mark_all = [&](const auto* values) HWY_ATTR {
    return ids.kept != nullptr ? mark<true>(values, ids.kept, ids.count, window, valid_end, slots)
                               : mark<false>(values, ids.kept, ids.count, window, valid_end, slots);
  };
  Selection selection = ids.wide != nullptr ? mark_all(ids.wide) : mark_all(ids.narrow);
  selection.count = pack(slots, positions, ids.count);
  return selection;
}

template <typename Id>
core::Int128 largest_of(const Id* ids, const std::uint8_t* kept, std::int64_t count) {
  constexpr Id kLeast = std::is_signed_v<Id> ? -1 : 0;
  Id largest = kLeast;
  if (kept == nullptr) {
    for (std::int64_t i = 0; i < count; ++i) largest = std::max(largest, ids[i]);
    return largest;
  }
  std::uint8_t any_kept = 0;
  for (std::int64_t i = 0; i < count; ++i) {
    const Id keep = all_bits_if<Id>(kept[i] != 0);
    largest = std::max(largest, (ids[i] & keep) | (kLeast & ~keep));
    any_kept |= kept[i];
  }
  return any_kept != 0 ? core::Int128{largest} : -1;
}

core::Int128 largest_kept(const IdBlock& ids, bool is_uint64) {
  if (ids.wide == nullptr) return largest_of(ids.narrow, ids.kept, ids.count);
  if (!is_uint64) return largest_of(ids.wide, ids.kept, ids.count);
  return largest_of(reinterpret_cast<const std::uint64_t*>(ids.wide), ids.kept, ids.count);
}

void combine_pairs(const std::int64_t* HWY_RESTRICT first, const std::int64_t* HWY_RESTRICT second,
                   std::int64_t count, std::int64_t classes, std::int64_t ignore,
                   std::int64_t* HWY_RESTRICT combined, std::uint8_t* HWY_RESTRICT kept) {
  // The result's bytes fit 64 bits, so a valid class fits 32, and so can multiply quickly.
  const std::uint64_t end = static_cast<std::uint32_t>(classes);
  for (std::int64_t i = 0; i < count; ++i) {
    const auto row = static_cast<std::uint64_t>(first[i]);
    const auto column = static_cast<std::uint64_t>(second[i]);
    const auto invalid = all_bits_if<std::uint64_t>(std::max(row, column) >= end);
    combined[i] = static_cast<std::int64_t>(((row & kNoSlot) * end + column) | invalid);
    kept[i] = static_cast<std::uint8_t>(first[i] != ignore);
  }
}

}  // namespace
}  // namespace segbin::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace segbin::cpu {

const std::uint32_t* slots_if_all_inside(const IdBlock& ids, core::Range window,
                                         std::uint32_t* buffer) {
  return SEGBIN_DISPATCH(slots_if_all_inside)(ids, window, buffer);
}

Selection select_slots(const IdBlock& ids, core::Range window, std::int64_t valid_end,
                       std::uint32_t* slots, std::uint32_t* positions) {
  return SEGBIN_DISPATCH(select_slots)(ids, window, valid_end, slots, positions);
}

core::Int128 largest_kept(const IdBlock& ids, bool is_uint64) {
  return SEGBIN_DISPATCH(largest_kept)(ids, is_uint64);
}

void combine_pairs(const std::int64_t* first, const std::int64_t* second, std::int64_t count,
                   std::int64_t classes, std::int64_t ignore, std::int64_t* combined,
                   std::uint8_t* kept) {
  SEGBIN_DISPATCH(combine_pairs)(first, second, count, classes, ignore, combined, kept);
}

}  // namespace segbin::cpu
#endif
