#include "cpu/bytes/rounds.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <span>
#include <utility>

#include "cpu/bytes/pack.h"
#include "cpu/bytes/pair_table.h"
#include "cpu/bytes/tables.h"

namespace segbin::cpu {
namespace {

using core::Range;

/// The most that is read at a time. The buffer for it and the tables take 100 KiB of the stack.
constexpr std::int64_t kReadBytes = 16 << 10;
/// With random bytes, a round this long brings a 4-bit counter to 2 on average, and some counter
/// wraps once in 60,000 rounds.
constexpr std::int64_t kShortRoundBytes = 128 << 10;
constexpr std::int64_t kLongRoundBytes = 512 << 10;
/// A shorter input is not worth a first round that only samples the data.
constexpr std::int64_t kMinBytesToLearn = 48 << 10;

bool is_forced() { return core::tuning().byte_strategy == core::ByteStrategy::kPairs; }

/// How a round counts. The defaults are for the first round, which samples the data.
struct Method {
  /// The round ends once it has counted this many bytes, alone or in pairs.
  std::int64_t bytes = 4 << 10;
  /// The width of the pairs' counters, or 0 to count single bytes.
  int bits = 0;
  /// Whether the commonest value is removed before counting. Its count is then the number of bytes
  /// removed.
  bool packs = false;
  std::uint8_t commonest = 0;
};

struct Round {
  // Leaves out the blocks whose bytes are all equal.
  std::array<std::int64_t, kByteValues> counts{};
  std::int64_t read = 0;
};

/// Chooses the method for the remaining `left` bytes from the counts of the `last` round. Counters
/// of pairs get at least `min_bits`.
Method choose_method(const Round& last, std::int64_t left, int min_bits) {
  Method method{.bytes = kShortRoundBytes};
  std::int64_t total = 0;
  std::int64_t most = 0;
  std::int64_t second = 0;
  for (int value = 0; value < kByteValues; ++value) {
    const std::int64_t count = last.counts[value];
    total += count;
    if (count <= second) continue;
    if (count > most) method.commonest = value;
    second = std::min(count, most);
    most = std::max(count, most);
  }
  // Packing takes a quarter of the time of single increments.
  method.packs = 3 * most > total;
  if (method.packs) total -= std::exchange(most, second);
  if (total == 0) return method;

  // By chance alone, the greatest of 256 counts lies three deviations above its mean.
  const double share = std::max(most - 3 * std::sqrt(most), 0.0) / total;
  const double to_count = 1.0 * left * total / last.read;
  // The expected value of the fullest counter after a short round. The limits below leave a margin,
  // as the data may change.
  const double fullest = kShortRoundBytes * share * share;
  const int bits = std::max(min_bits, fullest < 4 ? 4 : fullest < 80 ? 8 : 16);
  // A wider table takes longer to clear and to add up, and saves less on each byte.
  const double repaid_after = 1024.0 * bits * bits;
  if (bits > PairTable::kMaxBits || (to_count < repaid_after && !is_forced())) return method;
  method.bits = bits;
  if (bits == 16 || (bits == 8 && fullest < 20)) method.bytes = kLongRoundBytes;
  return method;
}

class Counter {
 public:
  Counter(const core::Elements& data, const core::Elements* mask) : data_(data), mask_(mask) {}

  /// Counts one round from the start of `range` into `counts`. If a counter has wrapped, it adds
  /// nothing and returns nothing.
  std::optional<Round> count_round(Range range, Method method, std::int64_t* counts) {
    Round round;
    std::array<std::int64_t, kByteValues> blanks{};
    ByteTables singles;
    if (method.bits > 0) pairs_.reset(method.bits);
    std::int64_t counted = 0;
    const std::int64_t step = std::min(method.bytes, kReadBytes);
    for (const Range block : core::Chunks(range, step)) {
      // A short remainder joins this round, as it is not worth one of its own.
      if (counted >= method.bytes && range.end() - block.first > step) break;
      round.read += block.size;
      std::span bytes = read(block);
      if (bytes.empty()) continue;
      if (is_blank(bytes.data(), std::ssize(bytes))) {
        blanks[bytes[0]] += std::ssize(bytes);
        continue;
      }
      if (method.packs) {
        const std::int64_t size = std::ssize(bytes);
        const std::int64_t kept = pack_all_but(bytes.data(), method.commonest, size, buffer_);
        round.counts[method.commonest] += size - kept;
        if (size - kept < size / 4) method.packs = false;
        bytes = std::span(buffer_).first(kept);
        if (is_blank(buffer_, kept)) {  // As in an image of two colours.
          round.counts[bytes[0]] += kept;
          continue;
        }
      }
      counted += std::ssize(bytes);
      if (method.bits > 0) bytes = bytes.subspan(pairs_.count(bytes.data(), std::ssize(bytes)));
      singles.count(bytes.data(), std::ssize(bytes));
    }
    if (method.bits > 0 && !pairs_.add_to(round.counts.data())) return std::nullopt;
    if (counted > 0) singles.add_to(round.counts.data());
    for (int i = 0; i < kByteValues; ++i) counts[i] += round.counts[i] + blanks[i];
    return round;
  }

 private:
  /// The bytes of `block` that the mask keeps.
  std::span<const std::uint8_t> read(Range block) {
    const std::uint8_t* const bytes = data_.view_bits(block, buffer_);
    if (mask_ == nullptr) return {bytes, bytes + block.size};
    std::uint8_t mask_buffer[4 << 10];
    std::uint8_t* end = buffer_;
    for (const Range piece : core::Chunks(block, std::ssize(mask_buffer))) {
      end += pack_by_mask(bytes + (piece.first - block.first), mask_->view_bits(piece, mask_buffer),
                          piece.size, end);
    }
    return {buffer_, end};
  }

  PairTable pairs_;
  std::uint8_t buffer_[kReadBytes];
  const core::Elements& data_;
  const core::Elements* mask_;
};

}  // namespace

bool prefers_rounds(std::int64_t size, bool is_masked) {
  if (core::tuning().byte_strategy) return is_forced();
  // The costs here are those of AVX2. Packing by a mask pays from the start.
  return core::active_isa() == core::Isa::kAvx2 && size >= (is_masked ? 2 << 10 : kMinBytesToLearn);
}

void count_in_rounds(const core::Elements& data, const core::Elements* mask, Range run,
                     std::int64_t* counts) {
  Counter counter(data, mask);
  Method method;
  int min_bits = 4;
  if (run.size < kMinBytesToLearn && !is_forced()) method.bytes = run.size;
  while (run.size > 0) {
    const std::optional<Round> round = counter.count_round(run, method, counts);
    // A counter wrapped, so the pairs are more skewed than the single bytes suggest. That is likely
    // to last: repeat the round with single bytes, and use wider counters afterwards.
    if (!round) {
      min_bits = 2 * std::exchange(method.bits, 0);
      continue;
    }
    run = {run.first + round->read, run.size - round->read};
    if (run.size > 0) method = choose_method(*round, run.size, min_bits);
  }
}

}  // namespace segbin::cpu
