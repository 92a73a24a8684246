// The one list of every operator, for the rules that hold for them all.
#pragma once

#include <cstdint>
#include <vector>

#include "support/call.h"

namespace segbin::test {

/// Valid calls of every operator and reducer, in each of its modes, on about `rows` rows of `width`
/// elements. At the default size each can be shared among threads.
std::vector<TestCall> sample_calls(std::int64_t rows = 90, std::int64_t width = 21);

/// Those that do not accumulate, and calls of the functions that have rules of their own for `out`,
/// plans or errors. Each has an `out` that it can do without, and a `run` in which only segbin
/// allocates.
std::vector<TestCall> calls_of_size(std::int64_t rows, std::int64_t width);

/// As those, with the sums that take other paths than they do: many rows for each segment, which
/// threads share out, and wide rows, which are grouped.
std::vector<TestCall> calls_on_every_path();

}  // namespace segbin::test
