// Updates a table straight from the caller's ids. It is for updates so cheap that a separate pass
// from ids to slots would add a fifth to their time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>

#include "core/arithmetic.h"
#include "core/prefetch.h"
#include "core/tuning.h"

namespace segbin::cpu {

/// Unchecked ids in the caller's memory. An id below `bins` is its own slot.
struct PlainIds {
  const void* data;
  bool is_wide;  // 64 bits, or else 32.
  std::int64_t count;
  std::int64_t known;  // How many ids may be read. Those past `count` serve for prefetching.
  std::uint64_t bins;
  /// A slot that has recently had so many of the ids that its updates would wait for each other.
  std::optional<std::uint32_t> common;
};

/// What the updates read and write, so that it can be fetched ahead of them.
struct PlainArrays {
  const void* table;
  std::int64_t slot_bytes;
  const void* rows = nullptr;
  std::int64_t row_bytes = 0;  // At most a cache line.
};

namespace detail {

inline constexpr int kSlotsAhead = 48;

template <typename Id, bool kFetchesSlots, typename Update>
[[gnu::always_inline]] inline std::int64_t for_each_inside(const PlainIds& plain,
                                                           const PlainArrays arrays,
                                                           const Update& update) {
  // A batch of ids is loaded before the first is used, as a load that follows a store may have to
  // wait for that store's address.
  constexpr int kBatch = 8;
  constexpr int kBytesAhead = 2048;
  const auto* const ids = static_cast<const Id*>(plain.data);
  const std::int64_t count = plain.count;
  const std::uint64_t bins = plain.bins;
  std::int64_t i = 0;
  for (; i + kBatch <= count; i += kBatch) {
    __builtin_prefetch(core::address_ahead(ids + i, kBytesAhead));
    for (std::int64_t at = 0; at < kBatch * arrays.row_bytes; at += core::kCacheLineBytes) {
      __builtin_prefetch(core::address_ahead(arrays.rows, i * arrays.row_bytes + at + kBytesAhead));
    }
    std::uint64_t batch[kBatch];
#pragma GCC unroll 8
    for (int k = 0; k < kBatch; ++k) {
      if constexpr (kFetchesSlots) {
        const std::int64_t later = static_cast<std::uint32_t>(ids[i + k + kSlotsAhead]);
        __builtin_prefetch(core::address_ahead(arrays.table, later * arrays.slot_bytes), 1);
      }
      batch[k] = ids[i + k];
      if (batch[k] >= bins) [[unlikely]]
        return i;
    }
#pragma GCC unroll 8
    for (int k = 0; k < kBatch; ++k) update(batch[k], i + k, k);
  }
  for (; i < count && ids[i] < bins; ++i) update(ids[i], i, 0);
  return i;
}

}  // namespace detail

/// Calls `update(slot, row, turn)` for the ids in order, and returns how many it handled. It stops
/// at, or a few ids before, the first id that is out of range. `turn` is below 8 and mostly differs
/// between consecutive ids, so an update can use it to choose among copies of a cell.
template <typename Update>
[[gnu::always_inline]] inline std::int64_t for_each_inside(const PlainIds& ids,
                                                           const PlainArrays arrays,
                                                           const Update& update) {
  if (ids.known >= ids.count + detail::kSlotsAhead &&
      std::cmp_greater(2 * ids.bins * arrays.slot_bytes, core::tuning().core_cache_bytes)) {
    return ids.is_wide ? detail::for_each_inside<std::uint64_t, true>(ids, arrays, update)
                       : detail::for_each_inside<std::uint32_t, true>(ids, arrays, update);
  }
  return ids.is_wide ? detail::for_each_inside<std::uint64_t, false>(ids, arrays, update)
                     : detail::for_each_inside<std::uint32_t, false>(ids, arrays, update);
}

}  // namespace segbin::cpu
