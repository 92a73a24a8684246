#include "core/memory.h"

#include <algorithm>
#include <cstdlib>

#include "core/arithmetic.h"

namespace segbin::core {

std::byte* align_to_cache_line(void* address) {
  const auto gap = -reinterpret_cast<std::uintptr_t>(address) % kCacheLineBytes;
  return static_cast<std::byte*>(address) + gap;
}

Buffer::Buffer(std::int64_t bytes, Reuse reuse) : reuse_(reuse) {
  // Aligned by hand, as glibc's aligned allocation is slower and fragments its heap.
  if (bytes < 2 * kHugePageBytes) small_ = std::malloc(bytes + kCacheLineBytes);
  // If the heap has no room, that may be because the pool holds it all.
  if (small_ == nullptr) pages_ = take_pages(std::max<std::int64_t>(bytes, 1));
}

Buffer::~Buffer() {
  if (pages_.bytes > 0) reuse_ == Reuse::kPooled ? return_pages(pages_) : unmap(pages_);
  std::free(small_);
}

std::shared_ptr<void> allocate_zeros(std::int64_t bytes) {
  const Pages pages = map_zeros(bytes);
  return {pages.address, [pages](void* /*address*/) { unmap(pages); }};
}

}  // namespace segbin::core
