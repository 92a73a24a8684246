// Counting by positional popcount, after an idea of Harold Aptroot's. A value below 64 becomes a
// word with that one bit set, and the histogram is the number of ones in each bit column. Bytes are
// first dealt into four quarters by their top two bits. No counter lives in memory, so repeats cost
// nothing. Highway has neither the byte compress nor the bit transpose, hence the intrinsics.
#ifdef __x86_64__

#ifndef __clang__  // GCC 12 warns of the undefined vectors inside its own intrinsics.
#pragma GCC diagnostic ignored "-Wuninitialized"
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <immintrin.h>

#include <algorithm>
#include <array>

#include "core/arithmetic.h"
#include "core/prefetch.h"
#include "cpu/bytes/counters.h"

#define SEGBIN_BIT_ALGORITHMS \
  gnu::target("avx512f,avx512bw,avx512dq,avx512vbmi,avx512vbmi2,avx512bitalg,gfni,bmi2,popcnt")

namespace segbin::cpu {
namespace {

constexpr int kVector = 64;
constexpr std::int64_t kDealBytes = 4096;

/// Prefetches the next block of input, half while dealing and half while counting, as those take
/// about equally long.
struct Fetcher {
  void step() {
    lookahead.fetch({done, pace});
    done += pace;
  }

  Lookahead lookahead;
  std::int64_t pace = kVector / 2;
  std::int64_t done = 0;
};

/// Adds three bits in each column: leaves the low bit of the sum in `plane`, and returns the carry.
[[SEGBIN_BIT_ALGORITHMS]] inline __m512i add_bits(__m512i& plane, __m512i a, __m512i b) {
  constexpr int kParity = 0x96;
  constexpr int kCarryGivenParity = 0xD4;  // Overwrites an operand that is dead, saving a copy.
  plane = _mm512_ternarylogic_epi64(plane, a, b, kParity);
  return _mm512_ternarylogic_epi64(a, b, plane, kCarryGivenParity);
}

/// Byte `c` of the result is the number of ones, 0 to 8, in column `c` of the eight words.
[[SEGBIN_BIT_ALGORITHMS]] inline __m512i column_sums(__m512i words) {
  static constexpr auto kTranspose = [] {
    std::array<std::uint8_t, kVector> source{};
    for (int i = 0; i < kVector; ++i) source[i] = i % 8 * 8 + i / 8;
    return source;
  }();
  const __m512i by_byte = _mm512_permutexvar_epi8(_mm512_loadu_si512(kTranspose.data()), words);
  const __m512i identity = _mm512_set1_epi64(static_cast<long long>(0x8040201008040201));
  return _mm512_popcnt_epi8(_mm512_gf2p8affine_epi64_epi8(identity, by_byte, 0));
}

/// The counts of 64 values. The three low bits of each count are kept in bit planes, and the rest
/// as a 16-bit number of eights.
class Quarter {
 public:
  [[SEGBIN_BIT_ALGORITHMS]] Quarter() {
    ones_ = twos_ = fours_ = low_eights_ = high_eights_ = _mm512_setzero_si512();
  }

  std::uint8_t* end() { return bytes_ + size_; }

  /// Pads the last vector with zeros before the final count. That count should not follow at once,
  /// as a load that straddles a recent store must wait for it.
  [[SEGBIN_BIT_ALGORITHMS]] void pad(std::uint8_t*& new_end) {
    _mm512_storeu_si512(new_end, _mm512_setzero_si512());
    padding_ = (bytes_ - new_end) & (kVector - 1);
    new_end += padding_;
  }

  /// Counts the whole vectors before `new_end`, and keeps the rest for the next time.
  [[SEGBIN_BIT_ALGORITHMS]] void count_up_to(const std::uint8_t* new_end, Fetcher& fetcher) {
    constexpr std::int64_t kRoundsPerByteCounter = 31;
    const std::int64_t rounds = (new_end - bytes_) / kVector;
    for (const core::Range some : core::Chunks({0, rounds}, kRoundsPerByteCounter)) {
      count_vectors(bytes_ + some.first * kVector, some.size, fetcher);
    }
    _mm512_store_si512(bytes_, _mm512_load_si512(bytes_ + rounds * kVector));
    size_ = (new_end - bytes_) % kVector;
  }

  /// Adds the counts of this quarter's first `values` values to `counts`.
  template <typename Count>
  [[SEGBIN_BIT_ALGORITHMS]] void finish(Count* counts, std::int64_t values) {
    __m512i rest = column_sums(fours_);
    rest = _mm512_add_epi8(_mm512_add_epi8(rest, rest), column_sums(twos_));
    rest = _mm512_add_epi8(_mm512_add_epi8(rest, rest), column_sums(ones_));
    std::uint8_t units[kVector];
    std::uint16_t eights[kVector];
    _mm512_storeu_si512(units, rest);
    _mm512_storeu_si512(eights, low_eights_);
    _mm512_storeu_si512(eights + kVector / 2, high_eights_);
    counts[0] -= padding_;
    for (std::int64_t i = 0; i < values; ++i) counts[i] += 8 * eights[i] + units[i];
  }

 private:
  /// A rotation reads only the low six bits of each word, so loading at each of eight offsets
  /// reaches all 64 bytes with no widening or masking.
  [[SEGBIN_BIT_ALGORITHMS]] static __m512i one_hot(const std::uint8_t* bytes) {
    return _mm512_rolv_epi64(_mm512_set1_epi64(1), _mm512_loadu_si512(bytes));
  }

  [[SEGBIN_BIT_ALGORITHMS]] static __m512i add_four(const std::uint8_t* at, __m512i& ones,
                                                    __m512i& twos) {
    const __m512i first = add_bits(ones, one_hot(at), one_hot(at + 1));
    return add_bits(twos, first, add_bits(ones, one_hot(at + 2), one_hot(at + 3)));
  }

  [[SEGBIN_BIT_ALGORITHMS]] void count_vectors(const std::uint8_t* at, std::int64_t rounds,
                                               Fetcher& fetcher) {
    __m512i ones = ones_;
    __m512i twos = twos_;
    __m512i fours = fours_;
    __m512i eights = _mm512_setzero_si512();
    for (; rounds > 0; --rounds, at += kVector) {
      fetcher.step();
      const __m512i first = add_four(at, ones, twos);
      const __m512i carry = add_bits(fours, first, add_four(at + 4, ones, twos));
      eights = _mm512_add_epi8(eights, column_sums(carry));
    }
    ones_ = ones;
    twos_ = twos;
    fours_ = fours;
    low_eights_ =
        _mm512_add_epi16(low_eights_, _mm512_cvtepu8_epi16(_mm512_castsi512_si256(eights)));
    high_eights_ =
        _mm512_add_epi16(high_eights_, _mm512_cvtepu8_epi16(_mm512_extracti64x4_epi64(eights, 1)));
  }

  __m512i ones_, twos_, fours_, low_eights_, high_eights_;
  // Room for one deal, the bytes left over from the one before, and the vector loads and stores
  // that reach past them.
  alignas(kVector) std::uint8_t bytes_[kDealBytes + 3 * kVector];
  std::int64_t size_ = 0;
  std::int64_t padding_ = 0;
};

using Ends = std::array<std::uint8_t*, 4>;

[[SEGBIN_BIT_ALGORITHMS]] inline void append(__m512i bytes, __mmask64 which, std::uint8_t*& end) {
  // The merging form: on Zen 4 and 5 the zeroing one waits for its destination's old value.
  _mm512_storeu_si512(end, _mm512_mask_compress_epi8(bytes, which, bytes));
  end += _mm_popcnt_u64(_cvtmask64_u64(which));
}

[[SEGBIN_BIT_ALGORITHMS]] inline void deal(__m512i bytes, __mmask64 kept, Ends& ends) {
  const __mmask64 top = _mm512_movepi8_mask(bytes);
  const __mmask64 second = _mm512_test_epi8_mask(bytes, _mm512_set1_epi8(0x40));
  const __mmask64 low = ~top & kept;
  const __mmask64 high = top & kept;
  append(bytes, _kandn_mask64(second, low), ends[0]);
  append(bytes, _kand_mask64(second, low), ends[1]);
  append(bytes, _kandn_mask64(second, high), ends[2]);
  append(bytes, _kand_mask64(second, high), ends[3]);
}

template <bool kMasked>
[[SEGBIN_BIT_ALGORITHMS]] void count_bytes(const std::uint8_t* bytes, const std::uint8_t* mask,
                                           std::int64_t size, std::int64_t* counts) {
  Quarter quarters[4];

  for (const core::Range block : core::Chunks({0, size}, kDealBytes)) {
    Ends ends = {quarters[0].end(), quarters[1].end(), quarters[2].end(), quarters[3].end()};
    Fetcher fetcher{Lookahead(core::address_ahead(bytes, block.end()))};
    std::int64_t i = block.first;
    for (; i + kVector <= block.end(); i += kVector) {
      __mmask64 kept = ~__mmask64{0};
      if constexpr (kMasked) {
        const __m512i flags = _mm512_loadu_si512(mask + i);
        kept = _mm512_test_epi8_mask(flags, flags);
        __builtin_prefetch(core::address_ahead(mask, i + kDealBytes), 0, 2);
        // A mask leaves fewer bytes to count, so more of the prefetching is done here.
        fetcher.step();
      }
      fetcher.step();
      deal(_mm512_loadu_si512(bytes + i), kept, ends);
    }
    if (i < block.end()) {
      const __mmask64 present = _bzhi_u64(~0ULL, block.end() - i);
      const __m512i flags =
          kMasked ? _mm512_maskz_loadu_epi8(present, mask + i) : _mm512_movm_epi8(present);
      deal(_mm512_maskz_loadu_epi8(present, bytes + i), _mm512_test_epi8_mask(flags, flags), ends);
    }
    if (block.end() == size) {
      for (int q = 0; q < 4; ++q) quarters[q].pad(ends[q]);
    }
    for (int q = 0; q < 4; ++q) quarters[q].count_up_to(ends[q], fetcher);
  }
  for (int q = 0; q < 4; ++q) quarters[q].finish(counts + q * kVector, kVector);
}

/// 64 slots as bytes, in some order.
[[SEGBIN_BIT_ALGORITHMS]] inline __m512i pack(const std::uint32_t* slots) {
  return _mm512_packus_epi16(
      _mm512_packus_epi32(_mm512_loadu_si512(slots), _mm512_loadu_si512(slots + 16)),
      _mm512_packus_epi32(_mm512_loadu_si512(slots + 32), _mm512_loadu_si512(slots + 48)));
}

[[SEGBIN_BIT_ALGORITHMS]] void count_entries(const Entries& entries, std::int32_t* counts) {
  static_assert(kBlockKeys <= kDealBytes);
  Quarter quarters[4];
  Ends ends = {quarters[0].end(), quarters[1].end(), quarters[2].end(), quarters[3].end()};
  const bool needs_dealing = entries.slot_count > kVector;
  Fetcher fetcher{entries.next_keys, needs_dealing ? kVector / 2 : kVector};
  std::int64_t i = 0;
  for (; i + kVector <= entries.count; i += kVector) {
    if (needs_dealing) {
      fetcher.step();
      deal(pack(entries.slots + i), ~__mmask64{0}, ends);
    } else {
      _mm512_storeu_si512(ends[0], pack(entries.slots + i));
      ends[0] += kVector;
    }
  }
  for (; i < entries.count; ++i) ++counts[entries.slots[i]];
  const std::int64_t used = core::ceil_div(entries.slot_count, kVector);
  for (int q = 0; q < used; ++q) quarters[q].pad(ends[q]);
  for (int q = 0; q < used; ++q) quarters[q].count_up_to(ends[q], fetcher);
  for (int q = 0; q < used; ++q) {
    quarters[q].finish(counts + q * kVector,
                       std::min<std::int64_t>(entries.slot_count - q * kVector, kVector));
  }
}

}  // namespace

void count_slots_by_popcount(const Entries& entries, std::int32_t* counts) {
  count_entries(entries, counts);
}

void count_bytes_by_popcount(const std::uint8_t* bytes, const std::uint8_t* mask, std::int64_t size,
                             std::int64_t* counts) {
  (mask != nullptr ? count_bytes<true> : count_bytes<false>)(bytes, mask, size, counts);
}

}  // namespace segbin::cpu

#endif
