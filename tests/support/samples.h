// The one list of every operator, for the rules that hold for them all.
#pragma once

#include <cstdint>
#include <vector>

#include "support/call.h"

namespace segbin::test {

/// Valid calls of every operator and reducer, in each of its modes, on about `rows` rows of `width`
/// elements. At the default size each can be shared among threads.
std::vector<TestCall> sample_calls(std::int64_t rows = 90, std::int64_t width = 21);

}  // namespace segbin::test
