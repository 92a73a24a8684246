#pragma once

#include "argument.h"

namespace segbin::python {

/// Adds what tells whether a call needs segbin.torch, and what that needs to keep to the same
/// rules.
void define_dispatch(nb::module_& module);

}  // namespace segbin::python
