// Calls of every function and class, for the tests of guard pages, memory and threads.
#pragma once

#include <cstdint>
#include <vector>

#include "support/call.h"

namespace segbin::test {

/// The `sample_calls` that do not accumulate, and calls of the functions that have rules of their
/// own for `out`, plans or errors. Each has an `out` that it can do without, and a `run` in which
/// only segbin allocates.
std::vector<TestCall> calls_of_size(std::int64_t rows, std::int64_t width);

/// As those, with the sums that take other paths than they do: many rows for each segment, which
/// threads share out, and wide rows, which are grouped.
std::vector<TestCall> calls_on_every_path();

}  // namespace segbin::test
