// Counts the values of each channel of pixels, whose channels lie side by side.
#pragma once

#include <cstdint>
#include <span>

namespace segbin::cpu {

/// One thread's tables. They hold fewer than 2^31 pixels.
class ChannelCounter {
 public:
  struct Format {
    /// The bytes of the tables.
    std::int64_t bytes() const;

    std::int64_t channels;
    std::int64_t value_bytes;  // 1 or 2.
    /// Only the values below this are told apart.
    std::int64_t bins;
    /// Whether there are tables for pairs of bytes, which only much data repays.
    bool has_pairs = false;
  };

  /// Whether pairs can serve so many channels of bytes.
  static bool can_pair(std::int64_t channels) { return channels <= 4; }

  /// `count` is quickest for a multiple of so many pixels.
  static constexpr std::int64_t kPixelStep = 384;

  ChannelCounter(const Format& format, void* tables);

  void count(const void* pixels, std::int64_t count);

  /// Adds to the first `bins` totals of each channel, which are `stride` apart. Returns whether
  /// those were all the values. It ends the counting.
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
