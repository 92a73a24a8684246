#pragma once

#include <cstdint>

#include "core/bin_edges.h"
#include "core/lookahead.h"

namespace segbin::cpu {

/// Writes the bin of each of `count` values, or a number outside `[0, edges.bins)`. It leaves
/// `edges.integers` to the caller. `ahead` has a step for each value.
void search_bins(const double* values, std::int64_t count, const core::BinEdges& edges,
                 core::Lookahead ahead, std::int32_t* bins);

/// Makes each of `ids` the place in a grid with one more axis, of `size`, along which it is at
/// `bins`. It gives -1 where that is outside the axis, or where the id is -1.
void append_bins(const std::int32_t* bins, std::int32_t size, std::int64_t count,
                 std::int32_t* ids);
void append_bins(const std::int32_t* bins, std::int32_t size, std::int64_t count,
                 std::int64_t* ids);

}  // namespace segbin::cpu
