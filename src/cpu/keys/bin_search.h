#pragma once

#include <cstdint>

#include "core/bin_edges.h"
#include "core/lookahead.h"

namespace segbin::cpu {

/// Writes the bin of each of `count` values, or a number outside `[0, edges.bins)`. The caller
/// corrects for `edges.integers`. `ahead` has a step for each value.
void search_bins(const double* values, std::int64_t count, const core::BinEdges& edges,
                 core::Lookahead ahead, std::int32_t* bins);

/// Adds an axis of `size` bins to a grid: each id becomes `id * size + bin`. It becomes -1 if the
/// bin is outside the axis, or if the id was -1.
void append_bins(const std::int32_t* bins, std::int32_t size, std::int64_t count,
                 std::int32_t* ids);
void append_bins(const std::int32_t* bins, std::int32_t size, std::int64_t count,
                 std::int64_t* ids);

}  // namespace segbin::cpu
