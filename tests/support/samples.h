#pragma once

#include <vector>

#include "support/call.h"

namespace segbin::test {

/// Valid calls of every operator, in each of its modes, for the rules that hold for them all.
/// Each is large enough to be shared among threads.
std::vector<Call> sample_calls();

}  // namespace segbin::test
