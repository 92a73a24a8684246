// The ids of real values and of arbitrary keys.
#pragma once

#include <utility>
#include <vector>

#include "reference/array.h"

namespace segbin::test {

/// The bin of each value, or -1.
Array bins_of(const Array& values, const Array& edges);

/// The place in the grid of each point, or -1. The first axis of `sample` lists the coordinates.
Array grid_ids_of(const Array& sample, const std::vector<Array>& edges);

/// The ids, and the distinct keys.
std::pair<Array, Array> factorized(const Array& keys, bool sort);

}  // namespace segbin::test
