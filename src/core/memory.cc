#include "core/memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <new>

#ifdef __linux__
#include <sys/sysinfo.h>
#endif

#include "core/arithmetic.h"

namespace segbin::core {

std::byte* align_to_cache_line(void* address) {
  const auto gap = -reinterpret_cast<std::uintptr_t>(address) % kCacheLineBytes;
  return static_cast<std::byte*>(address) + gap;
}

void advise_huge_pages([[maybe_unused]] void* address, [[maybe_unused]] std::int64_t bytes) {
#ifdef MADV_HUGEPAGE
  constexpr std::int64_t kHugePageBytes = 2 << 20;
  if (bytes < 2 * kHugePageBytes) return;
  const std::int64_t gap = -reinterpret_cast<std::uintptr_t>(address) % kHugePageBytes;
  const std::int64_t whole_pages = (bytes - gap) / kHugePageBytes * kHugePageBytes;
  // Only advice: the memory works as well where the kernel declines.
  madvise(static_cast<std::byte*>(address) + gap, whole_pages, MADV_HUGEPAGE);
#endif
}

std::shared_ptr<void> allocate(std::int64_t bytes) {
  // Aligned by hand, as glibc's aligned allocation is slower and fragments its heap.
  void* block = std::malloc(static_cast<std::size_t>(bytes) + kCacheLineBytes);
  if (block == nullptr) throw std::bad_alloc();
  advise_huge_pages(block, bytes);
  return {align_to_cache_line(block), [block](void* /*aligned*/) { std::free(block); }};
}

std::int64_t total_memory_bytes() {
#ifdef __linux__
  if (struct sysinfo system{}; sysinfo(&system) == 0) {
    return static_cast<std::int64_t>(system.totalram + system.totalswap) * system.mem_unit;
  }
#endif
  return static_cast<std::int64_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
}

}  // namespace segbin::core
