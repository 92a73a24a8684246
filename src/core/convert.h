#pragma once

#include <cstdint>

#include "segbin/dtype.h"

namespace segbin::core {

/// Converts `count` aligned, contiguous elements, rounding to nearest even, once.
///
/// Any dtype converts to itself and to float64. Integers and bools convert to int32 and int64,
/// wrapping, and to float32; and int32 and int64 convert back to them all. The four float types
/// convert to each other, except the 16-bit ones.
void convert(DType from_dtype, const void* from, DType to_dtype, void* to, std::int64_t count);

/// Copies whole cache lines with non-temporal stores, which bypass the caches. `to` is aligned.
void stream_lines(const void* from, void* to, std::int64_t lines);

}  // namespace segbin::core
