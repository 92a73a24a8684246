// Mamba-2's recurrence and its gradients, a token at a time in float64.
#pragma once

#include <map>
#include <string>

#include "reference/array.h"
#include "reference/operators.h"

namespace segbin::test {

/// By the names that segbin/ssd_scan.h gives them.
using NamedArrays = std::map<std::string, Array>;

/// From the inputs, "grad" and perhaps "grad_final_state", gives "y", "final_state" and a gradient
/// under each float input's name. It allows 1e-5 of the sum of the magnitudes of an element's
/// terms.
std::map<std::string, Expected> expected_scan(const NamedArrays& arguments);

}  // namespace segbin::test
