#include "core/prefetch.h"
#include "core/simd.h"
#include "cpu/rows/copies.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/rows/transpose.cc"
#include <hwy/foreach_target.h>

#include "core/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace segbin::cpu::HWY_NAMESPACE {
namespace {

#if HWY_TARGET != HWY_SCALAR

namespace hn = hwy::HWY_NAMESPACE;

/// Wider vectors would read 16 columns at once, which a power-of-two stride puts in one set of the
/// first-level cache.
template <typename T>
using Tag = hn::CappedTag<T, 32 / sizeof(T)>;

template <typename T>
constexpr int kBlockLanes = 16 / sizeof(T);

/// Fills each 128-bit block from a column of its own, `kBlockLanes` columns apart. That is half of
/// the transposition, and leaves only shuffles within blocks.
template <typename T>
HWY_INLINE auto load_blocks(const T* const* columns, std::int64_t row) {
  const Tag<T> d;
  const hn::Full128<T> block;
  if constexpr (hn::MaxLanes(d) == kBlockLanes<T>) {
    return hn::LoadU(block, columns[0] + row);
  } else {
    return hn::Combine(d, hn::LoadU(block, columns[kBlockLanes<T>] + row),
                       hn::LoadU(block, columns[0] + row));
  }
}

/// Writes `kBlockLanes` rows of one vector each.
template <typename T>
HWY_INLINE void transpose_block(const T* const* columns, std::int64_t row, T* to,
                                std::int64_t stride) {
  const Tag<T> d;
  const auto first = load_blocks(columns, row);
  const auto second = load_blocks(columns + 1, row);
  const auto low = hn::InterleaveLower(d, first, second);
  const auto high = hn::InterleaveUpper(d, first, second);
  if constexpr (sizeof(T) == 8) {
    hn::StoreU(low, d, to);
    hn::StoreU(high, d, to + stride);
  } else {
    const hn::Repartition<std::uint64_t, Tag<T>> pairs;
    const auto third = load_blocks(columns + 2, row);
    const auto fourth = load_blocks(columns + 3, row);
    const auto store_two = [&](auto left, auto right, T* at) HWY_ATTR {
      const auto a = hn::BitCast(pairs, left);
      const auto b = hn::BitCast(pairs, right);
      hn::StoreU(hn::BitCast(d, hn::InterleaveLower(pairs, a, b)), d, at);
      hn::StoreU(hn::BitCast(d, hn::InterleaveUpper(pairs, a, b)), d, at + stride);
    };
    store_two(low, hn::InterleaveLower(d, third, fourth), to);
    store_two(high, hn::InterleaveUpper(d, third, fourth), to + 2 * stride);
  }
}

/// Transposes whole vectors of columns and whole blocks of rows. Returns how many of each.
template <typename T>
std::pair<std::int64_t, std::int64_t> transpose_most(const ApartColumns& apart,
                                                     const std::byte* origin, std::int64_t rows,
                                                     std::int64_t ahead) {
  constexpr int kColumns = hn::MaxLanes(Tag<T>());
  constexpr int kLine = core::kCacheLineBytes / sizeof(T);
  const std::int64_t stride = apart.packed_stride / sizeof(T);
  const std::int64_t column_end = std::ssize(apart.offsets) / kColumns * kColumns;
  const std::int64_t row_end = rows / kBlockLanes<T> * kBlockLanes<T>;
  for (std::int64_t column = 0; column < column_end; column += kColumns) {
    const T* columns[kColumns];
    for (int k = 0; k < kColumns; ++k) {
      columns[k] = reinterpret_cast<const T*>(origin + apart.offsets[column + k]);
    }
    T* const to = reinterpret_cast<T*>(apart.packed) + column;
    for (std::int64_t row = 0; row < row_end; row += kBlockLanes<T>) {
      if (row % kLine == 0) {
        for (const T* from : columns)
          __builtin_prefetch(core::address_ahead(from + row, ahead), 0, 2);
      }
      transpose_block(columns, row, to + row * stride, stride);
    }
  }
  return {row_end, column_end};
}

#endif

void transpose(const ApartColumns& apart, const std::byte* origin, std::int64_t rows,
               [[maybe_unused]] std::int64_t ahead) {
#if HWY_TARGET != HWY_SCALAR
  const auto [rows_done, columns_done] =
      (apart.bytes == 4 ? transpose_most<std::uint32_t>
                        : transpose_most<std::uint64_t>)(apart, origin, rows, ahead);
#else
  const std::int64_t rows_done = 0;
  const std::int64_t columns_done = 0;
#endif
  const auto copy = [&](core::Range some_rows, core::Range some_columns) {
    if (some_rows.size == 0 || some_columns.size == 0) return;
    ApartColumns rest = apart;
    rest.offsets = apart.offsets.subspan(some_columns.first, some_columns.size);
    rest.packed += some_rows.first * apart.packed_stride + some_columns.first * apart.bytes;
    copy_columns<false>(rest, const_cast<std::byte*>(origin), apart.bytes, RowList::of(some_rows));
  };
  copy({rows_done, rows - rows_done}, {0, columns_done});
  copy({0, rows}, {columns_done, std::ssize(apart.offsets) - columns_done});
}

}  // namespace
}  // namespace segbin::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace segbin::cpu {

void transpose(const ApartColumns& columns, const std::byte* origin, std::int64_t rows,
               std::int64_t ahead) {
  SEGBIN_DISPATCH(transpose)(columns, origin, rows, ahead);
}

}  // namespace segbin::cpu
#endif
