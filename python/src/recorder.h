#pragma once

#include "argument.h"

namespace segbin::python {

/// Adds what `segbin.torch._recording` builds an autograd function from.
void define_recorder(nb::module_& module);

}  // namespace segbin::python
