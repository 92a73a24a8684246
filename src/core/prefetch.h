#pragma once

#include <cstdint>

namespace segbin::core {

/// The address `bytes` past `base`, for prefetching alone: it may lie outside any array.
inline const void* address_ahead(const void* base, std::int64_t bytes) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): pointer arithmetic may not leave an array.
  return reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(base) + bytes);
}

/// Prefetches for a loop that reads a long array, and that calls this at least once in each cache
/// line. It touches the next four pages in turn, because the hardware prefetcher then follows all
/// four: 16 against 11 GB/s on one core of Sapphire Rapids. It only slows a compute-bound loop.
inline void prepare_to_read(const void* address) {
  const auto at = reinterpret_cast<std::uintptr_t>(address);
  const std::uintptr_t page = at << 6 & 0x3000;
  const std::uintptr_t line = at >> 2 & 0xFC0;
  __builtin_prefetch(
      address_ahead(nullptr, static_cast<std::int64_t>((at | 0x3FFF) + 1 + page + line)), 0, 2);
  asm volatile("");  // Or GCC finds that a lambda around this has no effect, and deletes its calls.
}

/// For a loop that stores to rising addresses and is now at `address`. Hardware prefetches less
/// eagerly for stores than for loads: 11.5 against 8 GB/s on one core of Ice Lake.
inline void prepare_to_write(const void* address) {
  __builtin_prefetch(address_ahead(address, 2048), 1);
}

}  // namespace segbin::core
