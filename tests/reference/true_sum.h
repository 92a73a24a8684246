#pragma once

#include <vector>

#include "reference/array.h"

namespace segbin::test {

/// The sum of doubles or of 64-bit integers, with no rounding on the way. Where it needs more than
/// 64 bits the last of them is set, so that it rounds to any dtype as the true sum does.
Number true_sum(const std::vector<Number>& terms);

}  // namespace segbin::test
