#include "stress/heap.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstddef>

namespace {

std::atomic<std::int64_t> in_use = 0;
std::atomic<std::int64_t> grants_left = 0;  // Goes on below zero.
std::atomic<std::int64_t> refusals = 0;
std::atomic<int> extra_mapping_flags = 0;

bool refuses() {
  if (refusals == 0) return false;
  const std::int64_t overdrawn = 1 - grants_left--;
  if (overdrawn < 1 || overdrawn > refusals) return false;
  errno = ENOMEM;
  return true;
}

void* counted(void* block) {
  if (block != nullptr) ++in_use;
  return block;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
#pragma GCC visibility push(default)
extern "C" {

void* __libc_malloc(std::size_t bytes);
void* __libc_calloc(std::size_t count, std::size_t bytes);
void* __libc_realloc(void* block, std::size_t bytes);
void* __libc_memalign(std::size_t alignment, std::size_t bytes);
void __libc_free(void* block);

void* malloc(std::size_t bytes) noexcept {
  return refuses() ? nullptr : counted(__libc_malloc(bytes));
}

void* calloc(std::size_t count, std::size_t bytes) noexcept {
  return refuses() ? nullptr : counted(__libc_calloc(count, bytes));
}

void* realloc(void* block, std::size_t bytes) noexcept {
  if (block == nullptr) return malloc(bytes);
  return refuses() ? nullptr : __libc_realloc(block, bytes);
}

void* memalign(std::size_t alignment, std::size_t bytes) noexcept {
  return refuses() ? nullptr : counted(__libc_memalign(alignment, bytes));
}

void* aligned_alloc(std::size_t alignment, std::size_t bytes) noexcept {
  return memalign(alignment, bytes);
}

int posix_memalign(void** block, std::size_t alignment, std::size_t bytes) noexcept {
  *block = memalign(alignment, bytes);
  return *block != nullptr ? 0 : ENOMEM;
}

void free(void* block) noexcept {
  if (block != nullptr) --in_use;
  __libc_free(block);
}

void* mmap(void* address, std::size_t bytes, int protection, int flags, int file,
           off_t offset) noexcept {
  if (refuses()) return MAP_FAILED;
  const long mapped =
      syscall(SYS_mmap, address, bytes, protection, flags | extra_mapping_flags, file, offset);
  if (mapped != -1) in_use += bytes;
  return reinterpret_cast<void*>(mapped);  // NOLINT(performance-no-int-to-ptr)
}

int munmap(void* address, std::size_t bytes) noexcept {
  in_use -= bytes;
  return static_cast<int>(syscall(SYS_munmap, address, bytes));
}
}
#pragma GCC visibility pop
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

namespace segbin::test {

std::int64_t memory_in_use() { return in_use; }

FailingAllocations::FailingAllocations(std::int64_t granted, std::int64_t refused) {
  grants_left = granted;
  refusals = refused;
}

FailingAllocations::~FailingAllocations() { refusals = 0; }

bool FailingAllocations::has_refused() const { return grants_left < 0; }

Overcommit::Overcommit() { extra_mapping_flags = MAP_NORESERVE; }

Overcommit::~Overcommit() { extra_mapping_flags = 0; }

}  // namespace segbin::test
