#include "core/page_pool.h"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <cstdlib>
#include <mutex>
#include <new>
#include <string_view>
#include <thread>
#include <utility>

#include "core/arithmetic.h"
#include "core/fail.h"
#include "core/limits.h"
#include "segbin/runtime.h"

namespace segbin::core {
namespace {

// Nobody waits for the mutex: whoever finds it taken does without the pool. So a child that was
// forked while another thread held it does not hang.
std::mutex mutex;
std::array<Pages, 8> kept;  // The most recently freed first. Any may be empty.

/// Empty if the system refuses.
Pages map(std::int64_t bytes) {
  void* const mapped =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return mapped != MAP_FAILED ? Pages{mapped, bytes} : Pages{};
}

/// The same. Advice, here and below, may be declined without harm.
Pages map_huge(std::int64_t bytes) {
  // A system that overcommits would grant this, and kill the process once it was written.
  if (bytes > total_memory_bytes()) return {};
  void* const mapped = map(bytes + kHugePageBytes).address;
  if (mapped == nullptr) return {};
  const std::int64_t gap = -reinterpret_cast<std::uintptr_t>(mapped) % kHugePageBytes;
  std::byte* const aligned = static_cast<std::byte*>(mapped) + gap;
  unmap({mapped, gap});
  unmap({aligned + bytes, kHugePageBytes - gap});
#ifdef MADV_HUGEPAGE
  madvise(aligned, bytes, MADV_HUGEPAGE);
#endif
  return {aligned, bytes};
}

/// Frees the oldest blocks until the rest fit.
void trim(std::int64_t capacity) {
  for (Pages& pages : kept) {
    capacity -= pages.bytes;
    if (capacity < 0) unmap(std::exchange(pages, {}));
  }
}

std::int64_t capacity_from_environment() {
  const char* const value = std::getenv("SEGBIN_POOL_MIB");
  const std::string_view text = value == nullptr || *value == '\0' ? "1024" : value;
  std::uint32_t mebibytes = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), mebibytes);
  if (error != std::errc() || end != text.data() + text.size()) {
    fail(ErrorCode::kInvalidValue, "segbin", "SEGBIN_POOL_MIB must be a whole number of MiB, got '",
         text, "'");
  }
  return std::int64_t{mebibytes} << 20;
}

}  // namespace

void unmap(Pages pages) noexcept {
  if (pages.bytes > 0) munmap(pages.address, pages.bytes);
}

Pages map_zeros(std::int64_t bytes) {
  const Pages pages = bytes <= total_memory_bytes() ? map(bytes) : Pages();
  if (pages.address == nullptr) throw std::bad_alloc();
#ifdef MADV_NOHUGEPAGE
  madvise(pages.address, bytes, MADV_NOHUGEPAGE);
#endif
  return pages;
}

std::int64_t pool_capacity() {
  static const std::int64_t capacity = capacity_from_environment();
  return capacity;
}

Pages take_pages(std::int64_t bytes) {
  pool_capacity();  // If it throws, let that be now and not when the pages come back.
  if (bytes > std::int64_t{1} << 62) throw std::bad_alloc();
  bytes = round_up(bytes, kHugePageBytes);
  const std::unique_lock lock(mutex, std::try_to_lock);
  if (lock) {
    const auto suits = [&](Pages pages) {
      return pages.bytes >= bytes && pages.bytes - bytes <= bytes / 4;
    };
    if (auto* const found = std::find_if(kept.begin(), kept.end(), suits); found != kept.end()) {
      return std::exchange(*found, {});
    }
  }
  Pages pages = map_huge(bytes);
  if (pages.address == nullptr && lock) {
    trim(0);
    pages = map_huge(bytes);
  }
  if (pages.address == nullptr) throw std::bad_alloc();
  return pages;
}

// NOLINTNEXTLINE(bugprone-exception-escape): take_pages has read the capacity already.
void return_pages(Pages pages) noexcept {
  const std::unique_lock lock(mutex, std::try_to_lock);
  if (!lock || pages.bytes > pool_capacity()) return unmap(pages);
  if (has_address_limit()) {  // The system cannot take back addresses, and others may need them.
    unmap(pages);
    return trim(0);
  }
#ifdef MADV_FREE
  // The system takes them back if it runs short. That makes the next write to each page slower,
  // which is not worth it for a block as small as those that malloc keeps.
  constexpr std::int64_t kSmallBytes = 16 << 20;
  if (pages.bytes > kSmallBytes) madvise(pages.address, pages.bytes, MADV_FREE);
#endif
  for (std::size_t i = 0; i < kept.size() && pages.bytes > 0; ++i) std::swap(pages, kept[i]);
  unmap(pages);
  trim(pool_capacity());
}

}  // namespace segbin::core

void segbin::release_memory() noexcept {
  // Others hold the mutex only briefly, but in a forked child it may stay taken for ever.
  for (int attempt = 0; attempt < 1000; ++attempt) {
    if (const std::unique_lock lock(core::mutex, std::try_to_lock); lock) return core::trim(0);
    std::this_thread::sleep_for(std::chrono::microseconds(100));
  }
}
