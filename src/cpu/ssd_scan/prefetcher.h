#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "core/arithmetic.h"

namespace segbin::cpu::ssd {

/// Brings memory into the cache a little at a time, while a matrix product keeps the core busy.
/// A head's tokens lie in short runs far apart, which the hardware's prefetcher does not follow.
class Prefetcher {
 public:
  struct Runs {
    const std::byte* first = nullptr;
    std::int64_t count = 0;
    std::int64_t stride = 0;
    std::int64_t bytes = 0;
  };

  /// Drops what is still pending.
  void clear() { size_ = 0; }

  void add(const Runs& runs) {
    if (runs.count > 0 && size_ < pending_.size()) pending_[size_++] = runs;
  }

  void step() {
    for (std::int64_t budget = kStepBytes; budget > 0 && size_ > 0;) {
      Runs& runs = pending_[size_ - 1];
      const std::byte* const run = runs.first + --runs.count * runs.stride;
      for (std::int64_t at = 0; at < runs.bytes; at += core::kCacheLineBytes) {
        __builtin_prefetch(run + at, 0, 2);
      }
      __builtin_prefetch(run + runs.bytes - 1, 0, 2);  // The run may start within a line.
      budget -= runs.bytes;
      if (runs.count == 0) --size_;
    }
  }

 private:
  static constexpr std::int64_t kStepBytes = 512;

  std::array<Runs, 3> pending_;
  std::size_t size_ = 0;
};

}  // namespace segbin::cpu::ssd
