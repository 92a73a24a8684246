#pragma once

#include <cstdint>

#include "core/elements.h"

namespace segbin::cpu {

/// The rows of a band.
inline constexpr int kBand = 16;

/// Up to this size, a row would leave much of its vectors empty.
inline constexpr std::int64_t kMaxSmallMatrix = 20;

void write_small_matrices(const core::Elements& x, const core::MutableElements& y, std::int64_t n,
                          core::Range matrices);

/// `write_rows` works in four arrays, each this many doubles long.
inline std::int64_t array_stride(std::int64_t n) { return core::round_up(n, kBand) + kBand; }
inline std::int64_t row_memory_size(std::int64_t n) { return 4 * array_stride(n); }

/// Writes `rows` of matrices that are not small. Rows are numbered through all the matrices.
void write_rows(const core::Elements& x, const core::MutableElements& y, std::int64_t n,
                core::Range rows, double* memory);

}  // namespace segbin::cpu
