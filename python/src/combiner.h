#pragma once

#include "argument.h"

namespace segbin::python {

/// Adds what it takes to compute a call, or a comparison, from pieces of its input.
void define_combiner(nb::module_& module);

}  // namespace segbin::python
