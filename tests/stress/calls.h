#pragma once

#include <cstdint>
#include <vector>

#include "support/call.h"

namespace segbin::test {

/// A valid call of every function that reads an array, on about `rows` rows of `width` elements.
/// Each has an `out`, of values that it does not give, and a `run` in which only segbin allocates.
std::vector<Call> calls_of_size(std::int64_t rows, std::int64_t width);

/// As those, with the sums that take other paths than they do: many rows for each segment, which
/// threads share out, and wide rows, which are grouped.
std::vector<Call> calls_on_every_path();

}  // namespace segbin::test
