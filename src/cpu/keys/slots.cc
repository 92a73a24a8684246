#include "cpu/keys/slots.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <type_traits>

#include "core/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/keys/slots.cc"
#include <hwy/foreach_target.h>

#include "core/vectors-inl.h"

// The plain loops here are left to the compiler's vectoriser, and so use masks in place of
// branches.
HWY_BEFORE_NAMESPACE();
namespace segbin::cpu::HWY_NAMESPACE {
namespace {

using core::Range;
using core::HWY_NAMESPACE::kLanes;

constexpr std::uint32_t kLow32Bits = 0xFFFFFFFF;
[[maybe_unused]] constexpr std::int32_t kMaxInt32 = 0x7FFFFFFF;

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
  return any_bits <= kLow32Bits && largest < window.size;
}

const std::uint32_t* slots_if_all_inside(const IdBlock& ids, Range window, std::uint32_t* buffer) {
  if (ids.wide != nullptr) return to_slots(ids.wide, ids.count, window, buffer) ? buffer : nullptr;
  if (window.first != 0) return to_slots(ids.narrow, ids.count, window, buffer) ? buffer : nullptr;
  const auto* in_place = reinterpret_cast<const std::uint32_t*>(ids.narrow);
  std::uint32_t largest = 0;
  for (std::int64_t i = 0; i < ids.count; ++i) largest = std::max(largest, in_place[i]);
  return largest < window.size ? in_place : nullptr;
}

#if HWY_TARGET != HWY_SCALAR

namespace hn = hwy::HWY_NAMESPACE;
using Lanes32 = hn::ScalableTag<std::int32_t>;

HWY_INLINE auto load_saturated(const std::int32_t* ids) { return hn::LoadU(Lanes32(), ids); }

HWY_INLINE auto load_saturated(const std::int64_t* ids) {
  const Lanes32 d;
  const hn::ScalableTag<std::int64_t> d64;
  const auto first = hn::BitCast(d, hn::LoadU(d64, ids));
  const auto second = hn::BitCast(d, hn::LoadU(d64, ids + kLanes<std::int64_t>));
  const auto low = hn::ConcatEven(d, second, first);
  const auto high = hn::ConcatOdd(d, second, first);
  const auto limit = hn::Xor(hn::BroadcastSignBit(high), hn::Set(d, kMaxInt32));
  return hn::IfThenElse(hn::Eq(high, hn::BroadcastSignBit(low)), low, limit);
}

/// Gives a function that moves the chosen lanes of a vector to its front.
template <typename D>
HWY_INLINE auto compressor([[maybe_unused]] D d, hn::Mask<D> chosen) {
  if constexpr (hn::MaxLanes(D()) > 8) {
    // CompressStore would use the instruction's memory form, which is very slow on Zen 4.
    return [chosen](hn::Vec<D> values) HWY_ATTR { return hn::Compress(values, chosen); };
  } else {
    // Highway 1.0 emulates Compress with a table that GCC copies to the stack at every use.
    static constexpr auto kOrders = [] {
      std::array<std::array<std::uint8_t, 8>, 256> orders{};
      for (int bits = 0; bits < 256; ++bits) {
        for (int lane = 0, count = 0; lane < 8; ++lane) {
          if ((bits >> lane & 1) != 0) orders[bits][count++] = lane;
        }
      }
      return orders;
    }();
    std::uint8_t bits[8];
    hn::StoreMaskBits(d, chosen, bits);
    const auto lanes = hn::LoadU(hn::Rebind<std::uint8_t, D>(), kOrders[bits[0]].data());
    const auto order = hn::IndicesFromVec(d, hn::PromoteTo(d, lanes));
    return [order](hn::Vec<D> values) HWY_ATTR { return hn::TableLookupLanes(values, order); };
  }
}

/// Selects from the whole vectors of a block, and returns how many ids those were. Valid ids fit
/// 32 bits, so one that has been saturated is still outside every window.
template <bool kMasked, typename Id>
std::int64_t select_vectors(const Id* ids, const IdBlock& block, const Selector& selector,
                            Selection& selection) {
  const Lanes32 d;
  const hn::RebindToUnsigned<Lanes32> du;
  const auto [window, valid_end, any_labels, slots, selected_labels] = selector;
  const auto first = hn::Set(d, static_cast<std::int32_t>(window.first));
  const auto size = hn::Set(du, static_cast<std::uint32_t>(window.size));
  const std::uint8_t* const kept = block.kept;
  const std::int64_t end = block.count / kLanes<std::int32_t> * kLanes<std::int32_t>;
  auto signs = hn::Zero(d);
  auto largest = hn::Set(d, -1);
  const auto* const labels = static_cast<const std::uint32_t*>(any_labels);
  std::int64_t count = 0;
  for (std::int64_t i = 0; i < end; i += kLanes<std::int32_t>) {
    const auto id = load_saturated(ids + i);
    auto skipped = hn::Zero(d);
    if constexpr (kMasked) {
      const auto flags = hn::PromoteTo(d, hn::LoadU(hn::Rebind<std::uint8_t, Lanes32>(), kept + i));
      skipped = hn::VecFromMask(d, hn::Eq(flags, hn::Zero(d)));
    }
    signs = hn::Or(signs, kMasked ? hn::AndNot(skipped, id) : id);
    largest = hn::Max(largest, hn::Or(id, skipped));
    const auto slot = hn::BitCast(du, hn::Or(hn::Sub(id, first), skipped));
    const auto inside = hn::Lt(slot, size);
    const auto compress = compressor(du, inside);
    hn::StoreU(compress(slot), du, slots + count);
    hn::StoreU(compress(hn::LoadU(du, labels + i)), du, selected_labels + count);
    count += static_cast<std::int64_t>(hn::CountTrue(du, inside));
  }
  const bool negative = !hn::AllFalse(d, hn::Lt(signs, hn::Zero(d)));
  const auto last_valid = hn::Set(d, static_cast<std::int32_t>(valid_end - 1));
  selection = {count, negative || !hn::AllFalse(d, hn::Gt(largest, last_valid)), negative};
  return end;
}

#endif

template <bool kMasked, typename Id>
Selection select(const Id* ids, const IdBlock& block, const Selector& selector) {
  Selection selection{};
  std::int64_t i = 0;
#if HWY_TARGET != HWY_SCALAR
  if (selector.valid_end <= kMaxInt32) i = select_vectors<kMasked>(ids, block, selector, selection);
#endif
  const auto [window, valid_end, any_labels, slots, selected_labels] = selector;
  for (const std::int64_t end = block.count; i < end; ++i) {
    const bool keep = !kMasked || block.kept[i] != 0;
    const auto id = static_cast<std::uint64_t>(std::int64_t{ids[i]});
    const std::uint64_t slot = id - window.first;
    selection.saw_negative |= keep & (ids[i] < 0);
    selection.saw_invalid |= keep & (id >= static_cast<std::uint64_t>(valid_end));
    slots[selection.count] = static_cast<std::uint32_t>(slot);
    std::memcpy(selected_labels + selection.count,
                static_cast<const std::uint32_t*>(any_labels) + i, 4);
    selection.count += keep & (slot < static_cast<std::uint64_t>(window.size));
  }
  return selection;
}

Selection select_slots(const IdBlock& ids, const Selector& selector) {
  const auto select_from = [&](const auto* values) HWY_ATTR {
    return ids.kept != nullptr ? select<true>(values, ids, selector)
                               : select<false>(values, ids, selector);
  };
  return ids.wide != nullptr ? select_from(ids.wide) : select_from(ids.narrow);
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
  // The matrix of `classes` squared cells fits in memory, so a valid class fits 32 bits, which
  // allows a faster multiplication.
  const std::uint64_t end = static_cast<std::uint32_t>(classes);
  for (std::int64_t i = 0; i < count; ++i) {
    const auto row = static_cast<std::uint64_t>(first[i]);
    const auto column = static_cast<std::uint64_t>(second[i]);
    const auto invalid = all_bits_if<std::uint64_t>(std::max(row, column) >= end);
    combined[i] = static_cast<std::int64_t>(((row & kLow32Bits) * end + column) | invalid);
    kept[i] = static_cast<std::uint8_t>(first[i] != ignore);
  }
}

std::int64_t find_run_ends(const std::uint32_t* slots, std::int64_t count, std::uint32_t* ends) {
  std::int64_t runs = 0;
  std::int64_t i = 1;
#if HWY_TARGET != HWY_SCALAR
  const hn::RebindToUnsigned<Lanes32> d;
  for (; i + kLanes<std::uint32_t> <= count; i += kLanes<std::uint32_t>) {
    const auto changes = hn::Not(hn::Eq(hn::LoadU(d, slots + i), hn::LoadU(d, slots + i - 1)));
    const auto places = hn::Add(hn::Iota(d, 0), hn::Set(d, static_cast<std::uint32_t>(i)));
    const auto chosen = hn::RebindMask(Lanes32(), changes);
    const auto found = compressor(Lanes32(), chosen)(hn::BitCast(Lanes32(), places));
    hn::StoreU(hn::BitCast(d, found), d, ends + runs);
    runs += static_cast<std::int64_t>(hn::CountTrue(d, changes));
  }
#endif
  for (; i < count; ++i) {
    ends[runs] = static_cast<std::uint32_t>(i);
    runs += slots[i] != slots[i - 1] ? 1 : 0;
  }
  ends[runs] = static_cast<std::uint32_t>(count);
  return runs + 1;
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

Selection select_slots(const IdBlock& ids, const Selector& selector) {
  return SEGBIN_DISPATCH(select_slots)(ids, selector);
}

std::int64_t find_run_ends(const std::uint32_t* slots, std::int64_t count, std::uint32_t* ends) {
  return SEGBIN_DISPATCH(find_run_ends)(slots, count, ends);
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
