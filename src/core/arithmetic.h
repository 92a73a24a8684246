// Index arithmetic.
#pragma once

#include <algorithm>
#include <cstdint>

namespace segbin::core {

__extension__ using Int128 = __int128;

inline constexpr std::int64_t kCacheLineBytes = 64;

/// The distance to keep between small arrays that different threads write. Hardware prefetches
/// whatever shares a page with them, and so would take lines away from the other thread.
inline constexpr std::int64_t kThreadGapBytes = 4096;

/// For `a >= 0` and `b > 0`.
constexpr std::int64_t ceil_div(std::int64_t a, std::int64_t b) {
  return a / b + (a % b != 0 ? 1 : 0);
}

constexpr std::int64_t round_up(std::int64_t value, std::int64_t multiple) {
  return ceil_div(value, multiple) * multiple;
}

/// The indices from `first` up to, but not including, `end()`.
struct Range {
  std::int64_t first = 0;
  std::int64_t size = 0;

  constexpr std::int64_t end() const { return first + size; }

  constexpr Range shifted(std::int64_t offset) const { return {first + offset, size}; }

  /// One of `parts` consecutive pieces whose sizes differ by at most one.
  constexpr Range part(std::int64_t index, std::int64_t parts) const {
    if (parts == 1) return *this;
    const std::int64_t base = size / parts;
    const std::int64_t longer = size % parts;
    return {first + index * base + std::min(index, longer), base + (index < longer ? 1 : 0)};
  }
};

/// Cuts a range into pieces of `step`, the last of which may be shorter:
/// `for (const Range block : Chunks(range, 256))`.
class Chunks {
 public:
  struct End {};

  constexpr Chunks(Range range, std::int64_t step)
      : first_(range.first), end_(range.end()), step_(step) {}

  constexpr Chunks begin() const { return *this; }
  constexpr End end() const { return {}; }
  constexpr Range operator*() const { return {first_, std::min(step_, end_ - first_)}; }
  constexpr void operator++() { first_ += std::min(step_, end_ - first_); }
  constexpr bool operator!=(End /*end*/) const { return first_ < end_; }

 private:
  std::int64_t first_;
  std::int64_t end_;
  std::int64_t step_;
};

}  // namespace segbin::core
