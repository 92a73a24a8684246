// Large blocks, mapped in huge pages and kept for reuse once freed. The system must clear a fresh
// page before it is written, which takes four times as long as exp_segsum takes to fill it.
#pragma once

#include <cstdint>

namespace segbin::core {

inline constexpr std::int64_t kHugePageBytes = 2 << 20;

struct Pages {
  void* address = nullptr;
  std::int64_t bytes = 0;
};

/// The most bytes that are kept. Throws if `SEGBIN_POOL_MIB` is set to anything but a number.
std::int64_t pool_capacity();

/// At least `bytes`, with arbitrary contents. Throws `std::bad_alloc`.
Pages take_pages(std::int64_t bytes);

void return_pages(Pages pages) noexcept;  // NOLINT(bugprone-exception-escape)

/// Fresh pages of the ordinary size, which hold zeros and take no memory until they are written.
/// They are not for the pool. Throws `std::bad_alloc`.
Pages map_zeros(std::int64_t bytes);

void unmap(Pages pages) noexcept;

}  // namespace segbin::core
