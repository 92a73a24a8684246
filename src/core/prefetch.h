#pragma once

#include <cstdint>

namespace segbin::core {

/// The address `bytes` past `base`, for prefetching alone: it may lie outside any array.
inline const void* address_ahead(const void* base, std::int64_t bytes) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): pointer arithmetic may not leave an array.
  return reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(base) + bytes);
}

/// For a loop that stores to rising addresses and is now at `address`. Hardware prefetches less
/// eagerly for stores than for loads: 11.5 against 8 GB/s on one core of Ice Lake.
inline void prepare_to_write(const void* address) {
  __builtin_prefetch(address_ahead(address, 2048), 1);
}

}  // namespace segbin::core
