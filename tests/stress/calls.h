#pragma once

#include <cstdint>
#include <vector>

#include "support/call.h"

namespace segbin::test {

/// A valid call of every function that reads an array, on about `rows` rows of `width` elements.
/// Each has an `out`, of values that it does not give, and a `run` in which only segbin allocates.
std::vector<Call> calls_of_size(std::int64_t rows, std::int64_t width);

}  // namespace segbin::test
