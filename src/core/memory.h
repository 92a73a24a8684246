// Heap memory for results and scratch.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "core/page_pool.h"

namespace segbin::core {

/// `alignment` is a power of two.
inline bool is_aligned(const void* address, std::int64_t alignment) {
  return (reinterpret_cast<std::uintptr_t>(address) & (alignment - 1)) == 0;
}

/// The first address from `address` on that starts a cache line.
std::byte* align_to_cache_line(void* address);

/// Whether a large block goes to the page pool when it is freed. A growing hash table uses
/// `kNever`, as its outgrown blocks would only fill the pool.
enum class Reuse { kPooled, kNever };

/// Uninitialised memory that starts a cache line.
class Buffer {
 public:
  /// Throws `std::bad_alloc`.
  explicit Buffer(std::int64_t bytes, Reuse reuse = Reuse::kPooled);
  ~Buffer();
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;

  std::byte* data() const {
    return align_to_cache_line(pages_.bytes > 0 ? pages_.address : small_);
  }

 private:
  void* small_ = nullptr;
  Pages pages_;
  Reuse reuse_;
};

/// As `map_zeros`, with an owner. Throws `std::bad_alloc`.
std::shared_ptr<void> allocate_zeros(std::int64_t bytes);

}  // namespace segbin::core
