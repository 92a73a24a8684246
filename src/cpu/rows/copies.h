// The loops that move rows between a tensor and a contiguous buffer. Sizes are in bytes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "cpu/rows/rows.h"

namespace segbin::cpu {

/// This many float32 columns fill a cache line of the buffer, and the widest vector.
inline constexpr std::int64_t kTransposedColumns = 16;

/// Copies rows that are each contiguous. Row `n` starts `n * stride` after `origin`.
template <bool kToTensor>
void copy_rows(std::byte* origin, std::int64_t stride, RowList list, std::byte* packed,
               std::int64_t row_bytes);

/// Columns that each have their own distance from the start of a row.
struct ApartColumns {
  std::span<const std::int64_t> offsets;
  std::byte* packed;
  std::int64_t packed_stride;
  std::int64_t bytes;  // The size of an element.
  bool is_swapped;
};

template <bool kToTensor>
void copy_columns(const ApartColumns& columns, std::byte* origin, std::int64_t stride,
                  RowList list);

/// As `copy_columns` from the tensor, where each column is a plain array of 4-byte or 8-byte
/// elements. Meanwhile it prefetches what lies `ahead` of each.
void transpose(const ApartColumns& columns, const std::byte* origin, std::int64_t rows,
               std::int64_t ahead);

}  // namespace segbin::cpu
