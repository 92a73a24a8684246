// Counts the values of each channel of pixels, whose channels lie side by side.
#pragma once

#include <cstdint>
#include <span>

namespace segbin::cpu {

/// One thread's tables. They can count fewer than 2^31 pixels.
class ChannelCounter {
 public:
  struct Format {
    /// The bytes of the tables.
    std::int64_t bytes() const;

    std::int64_t channels;
    std::int64_t value_bytes;  // 1 or 2.
    /// Only values below this have a bin.
    std::int64_t bins;
    /// Whether there are tables for pairs of bytes, which are worth clearing only for large inputs.
    bool has_pairs = false;
  };

  /// Whether bytes with this many channels can be counted in pairs.
  static bool can_pair(std::int64_t channels) { return channels <= 4; }

  /// `count` is quickest for a multiple of this many pixels.
  static constexpr std::int64_t kPixelStep = 384;

  ChannelCounter(const Format& format, void* tables);

  void count(const void* pixels, std::int64_t count);

  /// Adds the counts to the first `bins` totals of each channel. The channels' totals are `stride`
  /// apart. Returns whether every value had a bin. Call it once, after the last `count`.
  bool add_to(std::int64_t* totals, std::int64_t stride);

 private:
  void count_bytes(std::span<const std::uint8_t> bytes);
  void unpair();

  Format format_;
  std::uint32_t* singles_;
  std::uint32_t* pairs_;
  bool has_counted_pairs_ = false;
};

}  // namespace segbin::cpu
