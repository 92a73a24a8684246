// How kernels walk along a row. Included once for each Highway target.
#if defined(SEGBIN_CPU_ROWS_COLUMNS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef SEGBIN_CPU_ROWS_COLUMNS_INL_H_
#undef SEGBIN_CPU_ROWS_COLUMNS_INL_H_
#else
#define SEGBIN_CPU_ROWS_COLUMNS_INL_H_
#endif

#include <algorithm>
#include <cstdint>

#include "core/arithmetic.h"
#include "core/vectors-inl.h"
#include "cpu/rows/rows.h"

HWY_BEFORE_NAMESPACE();
namespace segbin::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using core::HWY_NAMESPACE::kLanes;

/// Covers the fewer than `2 * kCount` columns from `column` up to `end` with ever smaller vectors.
/// A masked store would be simpler, but the processor cannot forward it to the next load of the
/// same cells, which would stall.
template <typename Lane, int kCount, typename Body>
HWY_INLINE void for_each_tail_vector(std::int64_t column, std::int64_t end, const Body& body) {
  if constexpr (kCount > 0) {
    if (((end - column) & kCount) != 0) {
      body(hn::CappedTag<Lane, kCount>(), column);
      column += kCount;
    }
    for_each_tail_vector<Lane, kCount / 2>(column, end, body);
  }
}

/// Calls `body(tag, column)` for vectors that cover `columns` exactly, and `fetch(column)` at least
/// once for each cache line that they touch.
template <typename Lane, typename Body, typename Fetch>
HWY_INLINE void for_each_vector(std::int64_t columns, const Body& body, const Fetch& fetch) {
  constexpr int kLine = core::kCacheLineBytes / sizeof(Lane);
  const hn::ScalableTag<Lane> d;
  std::int64_t column = 0;
  for (; column + kLine <= columns; column += kLine) {
    fetch(column);
    for (int lane = 0; lane < kLine; lane += kLanes<Lane>) body(d, column + lane);
  }
  fetch(columns - 1);
  if (column == columns) return;
  fetch(column);
  for (; column + kLanes<Lane> <= columns; column += kLanes<Lane>) body(d, column);
  for_each_tail_vector<Lane, kLanes<Lane> / 2>(column, columns, body);
}

/// As `for_each_vector`, for a row that needs no prefetching.
template <typename Lane, typename Body>
HWY_INLINE void for_each_vector(std::int64_t columns, const Body& body) {
  std::int64_t column = 0;
  for (; column + kLanes<Lane> <= columns; column += kLanes<Lane>) {
    body(hn::ScalableTag<Lane>(), column);
  }
  if (column < columns) for_each_tail_vector<Lane, kLanes<Lane> / 2>(column, columns, body);
}

/// Brings a line of a row that is wanted soon into the first-level cache. For rows of 512
/// bytes read at random, that takes 36 ms where the second level takes 39 on Ice Lake.
HWY_INLINE void fetch_line(const void* address) {
  __builtin_prefetch(address);
  asm volatile("");  // Or GCC finds that a lambda around this has no effect, and deletes its calls.
}

/// As `fetch_line`, but the outer caches do not keep the line, which leaves them more room for page
/// tables. On Zen 3, reading skewed rows of a 256 MB table then takes two thirds of the time.
HWY_INLINE void fetch_line_once(const void* address) {
  __builtin_prefetch(address, 0, 0);
  asm volatile("");
}

/// How many rows ahead to prefetch, so as to cover the latency of memory.
template <typename T>
std::int64_t rows_ahead(std::int64_t columns) {
  constexpr std::int64_t kBytesAhead = 4096;
  return std::clamp<std::int64_t>(kBytesAhead / (columns * sizeof(T)), 1, 32);
}

/// Prefetches a later row of `rows`, and its int64 `indices`.
template <typename T>
HWY_INLINE void fetch_with_indices(const PlainRows& rows, const PlainRows& indices, std::int64_t i,
                                   std::int64_t columns) {
  constexpr std::int64_t kLine = core::kCacheLineBytes / sizeof(std::int64_t);
  const std::int64_t ahead = rows_ahead<std::int64_t>(columns);
  for (std::int64_t column = 0; column < columns; column += kLine) {
    fetch_line(rows.row<T>(rows.list.later(i, ahead)) + column);
    fetch_line(indices.row<std::int64_t>(indices.list.later(i, ahead)) + column);
  }
}

}  // namespace segbin::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
