#include "cpu/bytes/pair_table.h"

#include <bit>
#include <cstring>
#include <numeric>
#include <utility>

#include "core/prefetch.h"
#include "core/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/bytes/pair_table.cc"
#include <hwy/foreach_target.h>

#include "core/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace segbin::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using core::HWY_NAMESPACE::kLanes;

constexpr int kStretch = PairTable::kStretch;

/// Estimates from a sample whether the pairs repeat. It compares at a distance of 1 for runs, 12
/// for similar pixels and multi-byte numbers, and 768 for ramps and tiled patterns.
bool has_repeats(const std::uint8_t* a, const std::uint8_t* b, std::int64_t pairs) {
  constexpr int kSamples = 8;
  constexpr int kFar = 768;
  static_assert(kFar + kStretch <= PairTable::kMinPairs);
  const hn::ScalableTag<std::uint8_t> d;
  std::size_t repeats = 0;
  for (int sample = 0; sample < kSamples; ++sample) {
    const std::int64_t i = sample * (pairs - kFar - kStretch) / (kSamples - 1);
    const auto recurs = [&](int distance) HWY_ATTR {
      return hn::And(hn::Eq(hn::LoadU(d, a + i), hn::LoadU(d, a + i + distance)),
                     hn::Eq(hn::LoadU(d, b + i), hn::LoadU(d, b + i + distance)));
    };
    repeats += hn::CountTrue(d, hn::Or(hn::Or(recurs(1), recurs(12)), recurs(kFar)));
  }
  return 20 * repeats > kSamples * hn::Lanes(d);
}

/// Finds the counter of each pair, in any order. A place has the index of the counter's word in its
/// upper 16 bits, and the counter's shift within that word in its lowest 5.
template <int kBits>
HWY_INLINE void locate(const std::uint8_t* a, const std::uint8_t* b, std::uint32_t* places) {
  constexpr int kLogBits = std::countr_zero(unsigned{kBits});
#if HWY_TARGET == HWY_SCALAR
  for (int i = 0; i < kStretch; ++i) {
    const auto distance = static_cast<std::int8_t>(a[i] - b[i]);
    const std::uint32_t row = std::abs(distance);
    const std::uint32_t column = distance < 0 ? a[i] : b[i];
    places[i] = (row >> (5 - kLogBits)) << 24 | column << 16 | row << kLogBits;
  }
#else
  const hn::ScalableTag<std::int8_t> d;
  const hn::ScalableTag<std::uint16_t> d16;
  const hn::ScalableTag<std::uint32_t> d32;
  for (int i = 0; i < kStretch; i += kLanes<std::int8_t>) {
    const auto first = hn::LoadU(d, reinterpret_cast<const std::int8_t*>(a + i));
    const auto second = hn::LoadU(d, reinterpret_cast<const std::int8_t*>(b + i));
    const auto distance = hn::Sub(first, second);
    const auto row = hn::BitCast(hn::RebindToUnsigned<decltype(d)>(), hn::Abs(distance));
    const auto column = hn::IfNegativeThenElse(distance, first, second);
    const auto word_row = hn::BitCast(d, hn::ShiftRight<5 - kLogBits>(row));
    const auto shift = hn::BitCast(d, hn::ShiftLeft<kLogBits>(row));
    const auto store = [&](auto shifts, auto words, std::uint32_t* to) HWY_ATTR {
      const auto low = hn::BitCast(d16, shifts);
      const auto high = hn::BitCast(d16, words);
      hn::Store(hn::BitCast(d32, hn::InterleaveLower(d16, low, high)), d32, to);
      hn::Store(hn::BitCast(d32, hn::InterleaveUpper(d16, low, high)), d32, to + hn::Lanes(d32));
    };
    store(hn::InterleaveLower(d, shift, shift), hn::InterleaveLower(d, column, word_row),
          places + i);
    store(hn::InterleaveUpper(d, shift, shift), hn::InterleaveUpper(d, column, word_row),
          places + i + hn::Lanes(d16));
  }
#endif
}

template <int kBits>
void count_pairs(const std::uint8_t* a, const std::uint8_t* b, std::int64_t pairs,
                 std::uint32_t* words) {
  // A stretch is located one step before it is counted, so that its stores have time to finish.
  HWY_ALIGN std::uint32_t places[2][kStretch];
  std::uint32_t* now = places[0];
  std::uint32_t* next = places[1];
  locate<kBits>(a, b, now);
  for (std::int64_t i = kStretch; i <= pairs; i += kStretch) {
    for (int line = 0; line < 2 * kStretch; line += core::kCacheLineBytes) {
      __builtin_prefetch(core::address_ahead(b, pairs + 2 * (i - kStretch) + line), 0, 2);
    }
    if (i < pairs) locate<kBits>(a + i, b + i, next);
#pragma GCC unroll 32
    for (int j = 0; j < kStretch; ++j) {
      std::uint32_t place = now[j];
      const std::uint32_t one = 1U << (place & 31);
      asm("" : "+r"(place) : "r"(one));  // Or else GCC copies `place`, to shift it first.
      words[place >> 16] += one;
    }
    std::swap(now, next);
  }
}

/// Turns counts of pairs into counts of values. The two values of a pair are its column, and its
/// column plus its row, modulo 256.
template <int kBits>
void add_up(const std::uint32_t* words, std::uint32_t* counts) {
  constexpr int kPerWord = 32 / kBits;
  constexpr std::uint32_t kCounter = (1U << kBits) - 1;
  // Selects every other counter, so that each has room above it for a sum over all the rows.
  constexpr std::uint32_t kAlternate = ~0U / ((1U << kBits) + 1);
  static_assert(PairTable::word_rows(kBits) <= (1 << kBits) + 1);

  const hn::ScalableTag<std::uint32_t> d;
  // For the even counters and the odd. Diagonals run on past 256, and are folded back at the end.
  HWY_ALIGN std::uint32_t columns[2][kByteValues];
  HWY_ALIGN std::uint32_t diagonals[2][kByteValues + 128] = {};
  for (int column = 0; column < kByteValues; column += kLanes<std::uint32_t>) {
    auto evens = hn::Zero(d);
    auto odds = hn::Zero(d);
    for (int row = 0; row < PairTable::word_rows(kBits); ++row) {
      const auto word = hn::Load(d, words + row * kByteValues + column);
      evens = hn::Add(evens, hn::And(word, hn::Set(d, kAlternate)));
      odds = hn::Add(odds, hn::And(hn::ShiftRight<kBits>(word), hn::Set(d, kAlternate)));
    }
    hn::Store(evens, d, columns[0] + column);
    hn::Store(odds, d, columns[1] + column);
  }
  for (int row = 0; row < PairTable::word_rows(kBits); ++row) {
    for (int column = 0; column < kByteValues; ++column) {
      const std::uint32_t word = words[row * kByteValues + column];
      diagonals[0][row * kPerWord + column] += word & kAlternate;
      diagonals[1][row * kPerWord + column] += word >> kBits & kAlternate;
    }
  }

  std::uint32_t sums[2 * kByteValues] = {};
  for (int k = 0; k < kPerWord; ++k) {
    const auto sum_in = [&](std::uint32_t word) {
      return word >> (k / 2 * 2 * kBits) & (kCounter << kBits | kCounter);
    };
    for (int i = 0; i < kByteValues; ++i) sums[i] += sum_in(columns[k % 2][i]);
    for (int i = 0; i < kByteValues + 128; ++i) sums[i + k] += sum_in(diagonals[k % 2][i]);
  }
  for (int i = 0; i < kByteValues; ++i) counts[i] = sums[i] + sums[kByteValues + i];
}

auto pair_counter(int bits) {
  return bits == 4 ? count_pairs<4> : bits == 8 ? count_pairs<8> : count_pairs<16>;
}

auto adder(int bits) { return bits == 4 ? add_up<4> : bits == 8 ? add_up<8> : add_up<16>; }

}  // namespace
}  // namespace segbin::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace segbin::cpu {

void PairTable::reset(int bits) {
  pairs_ = 0;
  bits_ = bits;
}

std::int64_t PairTable::count(const std::uint8_t* bytes, std::int64_t size) {
  // The first half is paired with the second, because neighbouring bytes are often alike.
  const std::int64_t half = size / (2 * kStretch) * kStretch;
  if (half < kMinPairs || SEGBIN_DISPATCH(has_repeats)(bytes, bytes + half, half)) return 0;
  if (pairs_ == 0) std::memset(words_, 0, PairTable::bytes(bits_));
  SEGBIN_DISPATCH(pair_counter)(bits_)(bytes, bytes + half, half, words_);
  pairs_ += half;
  return 2 * half;
}

bool PairTable::add_to(std::int64_t* counts) const {
  if (pairs_ == 0) return true;
  std::uint32_t sums[kByteValues];
  SEGBIN_DISPATCH(adder)(bits_)(words_, sums);
  // A counter that wraps loses its whole count and adds at most 1 to its neighbour, so any wrap
  // makes the total too small.
  if (std::accumulate(sums, sums + kByteValues, std::int64_t{0}) != 2 * pairs_) return false;
  for (int value = 0; value < kByteValues; ++value) counts[value] += sums[value];
  return true;
}

}  // namespace segbin::cpu
#endif
