#pragma once

#include <cstdint>

#include "core/elements.h"
#include "core/prefetch.h"

namespace segbin::core {

/// Prefetches the next block of an input, a little at each step of the loop over this block.
/// Otherwise the memory bus would idle during that loop, and the core while the next block is read.
class Lookahead {
 public:
  /// Fetches a dummy address, so that a loop needs no branch where there is no next block.
  Lookahead() = default;

  /// Takes one step for each byte from `first` on.
  explicit Lookahead(const void* first) : first_(first), bytes_per_step_(1) {}

  /// Spreads `bytes` from `first` on over `steps` steps.
  Lookahead(const void* first, std::int64_t bytes, std::int64_t steps)
      : first_(first), bytes_per_step_(steps > 0 ? ceil_div(bytes, steps) : 0) {}

  /// Spreads as many elements as `block` has, from its end on, over `steps` steps.
  Lookahead(const Elements& input, Range block, std::int64_t steps) {
    if (!input.is_dense() || steps == 0 || block.end() >= input.size()) return;
    const std::int64_t bytes = size_of(input.dtype());
    first_ = address_ahead(input.data(), block.end() * bytes);
    bytes_per_step_ = block.size == steps ? bytes : ceil_div(block.size * bytes, steps);
  }

  bool has_input() const { return bytes_per_step_ != 0; }

  void fetch(std::int64_t step) const {
    __builtin_prefetch(address_ahead(first_, step * bytes_per_step_), 0, kSecondLevelCache);
  }

  /// Every cache line of several steps.
  void fetch(Range steps) const {
    const std::int64_t end = steps.end() * bytes_per_step_;
    for (std::int64_t at = steps.first * bytes_per_step_; at < end; at += kCacheLineBytes) {
      __builtin_prefetch(address_ahead(first_, at), 0, kSecondLevelCache);
    }
  }

  /// As `fetch`, for a loop that does so little that it waits for memory.
  void fetch_far(Range steps) const {
    const std::int64_t end = steps.end() * bytes_per_step_;
    for (std::int64_t at = steps.first * bytes_per_step_; at < end; at += kCacheLineBytes) {
      prepare_to_read(address_ahead(first_, at));
    }
  }

 private:
  static constexpr int kSecondLevelCache = 2;
  static constexpr char kAlwaysMapped = 0;  // Prefetching an unmapped page walks the page tables.

  const void* first_ = &kAlwaysMapped;
  std::int64_t bytes_per_step_ = 0;
};

}  // namespace segbin::core
