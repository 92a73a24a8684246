// Rows sorted by slot, as kernels read them: from a `Segments`, or from the call's own sort.
#pragma once

#include <cuda_runtime.h>

#include <cstdint>

#include "core/keys.h"

namespace segbin::cuda {

/// Unsigned integers of 32 bits where those suffice, and else of 64.
struct Indices {
  __device__ std::int64_t operator[](std::int64_t at) const {
    return is_wide ? static_cast<const std::int64_t*>(values)[at] : narrow(at);
  }

  __device__ std::uint32_t narrow(std::int64_t at) const {
    return static_cast<const std::uint32_t*>(values)[at];
  }

  const void* values;
  bool is_wide;
};

/// How many of the `size` ascending values are below `bound`.
template <typename Value>
__device__ std::int64_t count_below(std::int64_t bound, std::int64_t size, const Value& value) {
  std::int64_t low = 0;
  while (low < size) {
    const std::int64_t middle = low + (size - low) / 2;
    if (value(middle) < bound) {
      low = middle + 1;
    } else {
      size = middle;
    }
  }
  return low;
}

inline constexpr std::int64_t kNoSlot = -1;

/// An entry is a place in the sorted order. There are no more entries than rows.
struct Groups {
  static Groups of(const core::Groups& groups) {
    return {{groups.starts, false}, {groups.order, false}, groups.count};
  }

  __device__ core::Range entries_of(std::int64_t group) const {
    return {offsets[group], offsets[group + 1] - offsets[group]};
  }

  /// `kNoSlot` for an entry before or after all groups.
  __device__ std::int64_t group_of(std::int64_t entry) const {
    const std::int64_t group =
        count_below(entry + 1, count + 1, [&](std::int64_t at) { return offsets[at]; }) - 1;
    return group < count ? group : kNoSlot;
  }

  Indices offsets;
  /// The row of each entry. If its `values` is null, entry `i` is row `i`.
  Indices order;
  std::int64_t count;
};

}  // namespace segbin::cuda
