#include "cpu/bytes/channel_counters.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "core/arithmetic.h"
#include "core/prefetch.h"
#include "cpu/bytes/load.h"

namespace segbin::cpu {
namespace {

/// Where there are few channels, consecutive bytes go to this many tables in turn, so that
/// increments of equal values do not wait for each other. It is a multiple of the usual numbers of
/// channels.
constexpr std::int64_t kTurns = 24;
// The padding keeps a value's counters from lying 4 KiB apart, where the processor would make a
// load of one wait for a store to another.
constexpr std::int64_t kByteTable = 256 + 8;
constexpr std::int64_t kPairTable = 65536 + 40;
constexpr int kBytesAhead = 2048;

using Format = ChannelCounter::Format;

std::int64_t single_tables(const Format& format) {
  return format.value_bytes == 1 && kTurns % format.channels == 0 ? kTurns : format.channels;
}

/// A table of 16-bit values ends with a counter for all that have no bin.
std::int64_t single_cells(const Format& format) {
  return format.value_bytes == 1 ? kByteTable : core::round_up(format.bins + 1, 8);
}

/// There is a table for each pair of bytes until the pattern of channels repeats.
std::int64_t pair_tables(const Format& format) {
  return !format.has_pairs ? 0 : format.channels % 2 == 0 ? format.channels / 2 : format.channels;
}

/// Whether many pixels are close to their neighbours. Counting pairs then touches few cache lines
/// at a time.
bool is_smooth(std::span<const std::uint8_t> bytes, std::int64_t channels) {
  constexpr std::int64_t kSamples = 32;
  const std::int64_t step = (std::ssize(bytes) - channels) / kSamples;
  int alike = 0;
  for (std::int64_t i = 0; i < kSamples * step; i += step) {
    alike += static_cast<int>(std::abs(bytes[i] - bytes[i + channels]) < 16);
  }
  return 3 * alike > kSamples;
}

// NOLINTBEGIN(readability-non-const-parameter): it misses the increments in templates.

// The next two functions return the bytes that they leave uncounted, which start at a pixel.

/// One increment for two bytes: 0.24 ns a byte of a photograph on Zen 3, against 0.35 for one each.
template <int kTables>
std::span<const std::uint8_t> count_pairs(std::span<const std::uint8_t> bytes,
                                          std::uint32_t* tables) {
  // Several distant stretches are interleaved, because nearby pairs are often equal, and their
  // increments would wait for each other.
  constexpr int kStretch = 96;
  constexpr int kStretches = 8;
  for (; bytes.size() >= kStretch * kStretches; bytes = bytes.subspan(kStretch * kStretches)) {
    for (int line = 0; line < kStretch * kStretches; line += core::kCacheLineBytes) {
      __builtin_prefetch(core::address_ahead(bytes.data(), kBytesAhead + line));
    }
    for (int at = 0; at < kStretch; at += 2 * kTables) {
#pragma GCC unroll 8
      for (int stretch = 0; stretch < kStretches; ++stretch) {
        const std::uint8_t* const first = bytes.data() + stretch * kStretch + at;
        std::uint32_t pairs[kTables];
        // One load serves two pairs, as the increments already keep the load units busy.
        if constexpr (kTables > 1) {
          const auto word = load_word<std::uint32_t>(first);
          pairs[0] = word & 0xFFFF;
          pairs[1] = word >> 16;
        }
        if constexpr (kTables % 2 == 1)
          pairs[kTables - 1] = load_word<std::uint16_t>(first + 2 * (kTables - 1));
        for (int k = 0; k < kTables; ++k) ++(tables + k * kPairTable)[pairs[k]];
      }
    }
  }
  return bytes;
}

std::span<const std::uint8_t> count_in_turns(std::span<const std::uint8_t> bytes,
                                             std::uint32_t* tables) {
  for (; bytes.size() >= kTurns; bytes = bytes.subspan(kTurns)) {
    __builtin_prefetch(core::address_ahead(bytes.data(), kBytesAhead));
#pragma GCC unroll 6
    for (int first = 0; first < kTurns; first += 4) {
      const auto word = load_word<std::uint32_t>(bytes.data() + first);
      for (int k = 0; k < 4; ++k) ++(tables + (first + k) * kByteTable)[word >> 8 * k & 0xFF];
    }
  }
  return bytes;
}

template <typename Value>
void count_pixels(const Value* values, std::int64_t pixels, std::int64_t channels,
                  std::int64_t cells, std::uint32_t* tables) {
  const auto last = static_cast<std::uint32_t>(cells - 1);
  for (const Value* const end = values + pixels * channels; values < end; values += channels) {
    __builtin_prefetch(core::address_ahead(values, kBytesAhead));
    for (std::int64_t channel = 0; channel < channels; ++channel) {
      ++(tables + channel * cells)[std::min<std::uint32_t>(values[channel], last)];
    }
  }
}

/// Reads several pixels before it counts them, as a load that follows a store may have to wait for
/// that store's address.
template <int kChannels>
void count_wide_pixels(const std::uint16_t* values, std::int64_t pixels, std::int64_t cells,
                       std::uint32_t* tables) {
  constexpr int kBatch = 12;
  constexpr int kPixels = kBatch / kChannels;
  const auto last = static_cast<std::uint32_t>(cells - 1);
  for (; pixels >= kPixels; pixels -= kPixels, values += kBatch) {
    __builtin_prefetch(core::address_ahead(values, kBytesAhead));
    std::uint64_t words[kBatch / 4];
    std::memcpy(words, values, sizeof words);
#pragma GCC unroll 12
    for (int k = 0; k < kBatch; ++k) {
      const auto value = static_cast<std::uint32_t>(words[k / 4] >> 16 * (k % 4) & 0xFFFF);
      ++(tables + k % kChannels * cells)[std::min(value, last)];
    }
  }
  count_pixels(values, pixels, kChannels, cells, tables);
}

// NOLINTEND(readability-non-const-parameter)

}  // namespace

std::int64_t Format::bytes() const {
  return 4 * (single_tables(*this) * single_cells(*this) + pair_tables(*this) * kPairTable);
}

ChannelCounter::ChannelCounter(const Format& format, void* tables)
    : format_(format),
      singles_(static_cast<std::uint32_t*>(tables)),
      pairs_(singles_ + single_tables(format) * single_cells(format)) {
  std::fill(singles_, pairs_, 0);
}

void ChannelCounter::count(const void* pixels, std::int64_t count) {
  const std::int64_t channels = format_.channels;
  if (format_.value_bytes == 1) {
    return count_bytes(std::span(static_cast<const std::uint8_t*>(pixels), count * channels));
  }
  const auto* const values = static_cast<const std::uint16_t*>(pixels);
  const std::int64_t cells = single_cells(format_);
  if (channels == 3) return count_wide_pixels<3>(values, count, cells, singles_);
  if (channels == 4) return count_wide_pixels<4>(values, count, cells, singles_);
  count_pixels(values, count, channels, cells, singles_);
}

void ChannelCounter::count_bytes(std::span<const std::uint8_t> bytes) {
  const std::int64_t channels = format_.channels;
  if (const std::int64_t tables = pair_tables(format_); tables > 0 && is_smooth(bytes, channels)) {
    if (!std::exchange(has_counted_pairs_, true)) std::fill_n(pairs_, tables * kPairTable, 0);
    bytes = (tables == 1   ? count_pairs<1>
             : tables == 2 ? count_pairs<2>
                           : count_pairs<3>)(bytes, pairs_);
  }
  if (single_tables(format_) == kTurns) bytes = count_in_turns(bytes, singles_);
  count_pixels(bytes.data(), std::ssize(bytes) / channels, channels, kByteTable, singles_);
}

void ChannelCounter::unpair() {
  for (std::int64_t table = 0; table < pair_tables(format_); ++table) {
    std::uint32_t* const firsts = singles_ + 2 * table * kByteTable;
    for (std::int64_t second = 0; second < 256; ++second) {
      const std::uint32_t* const row = pairs_ + table * kPairTable + second * 256;
      std::uint32_t sum = 0;
      for (int first = 0; first < 256; ++first) {
        firsts[first] += row[first];
        sum += row[first];
      }
      firsts[kByteTable + second] += sum;
    }
  }
}

bool ChannelCounter::add_to(std::int64_t* totals, std::int64_t stride) {
  if (has_counted_pairs_) unpair();
  const std::int64_t cells = single_cells(format_);
  const std::int64_t bins = format_.bins;
  std::uint32_t outside = 0;
  for (std::int64_t table = 0; table < single_tables(format_); ++table) {
    const std::uint32_t* const counts = singles_ + table * cells;
    std::int64_t* const own = totals + table % format_.channels * stride;
    for (std::int64_t value = 0; value < bins; ++value) own[value] += counts[value];
    for (std::int64_t value = bins; value < cells; ++value) outside |= counts[value];
  }
  return outside == 0;
}

}  // namespace segbin::cpu
