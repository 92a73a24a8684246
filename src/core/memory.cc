#include "core/memory.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#ifdef __linux__
#include <sys/sysinfo.h>
#endif

#include "core/arithmetic.h"

namespace segbin::core {

std::byte* align_to_cache_line(void* address) {
  const auto gap = -reinterpret_cast<std::uintptr_t>(address) % kCacheLineBytes;
  return static_cast<std::byte*>(address) + gap;
}

Buffer::Buffer(std::int64_t bytes) {
  // Aligned by hand, as glibc's aligned allocation is slower and fragments its heap.
  if (bytes < 2 * kHugePageBytes) small_ = std::malloc(bytes + kCacheLineBytes);
  // If the heap has no room, that may be because the pool holds it all.
  if (small_ == nullptr) pages_ = take_pages(std::max<std::int64_t>(bytes, 1));
}

Buffer::~Buffer() {
  if (pages_.bytes > 0) return_pages(pages_);
  std::free(small_);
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
