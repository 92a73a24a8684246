// Heap memory for results and scratch.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace segbin::core {

/// `alignment` is a power of two.
inline bool is_aligned(const void* address, std::int64_t alignment) {
  return (reinterpret_cast<std::uintptr_t>(address) & (alignment - 1)) == 0;
}

/// The first address from `address` on that starts a cache line.
std::byte* align_to_cache_line(void* address);

/// Asks for huge pages if the block is large enough to gain from them.
void advise_huge_pages(void* address, std::int64_t bytes);

/// Uninitialised memory that starts a cache line. Throws `std::bad_alloc`.
std::shared_ptr<void> allocate(std::int64_t bytes);

/// The machine's memory and swap: no result larger than this can ever be written.
std::int64_t total_memory_bytes();

}  // namespace segbin::core
