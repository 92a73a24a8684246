#pragma once

#include "argument.h"

namespace segbin::python {

/// What torch has to do with the arguments of a call, besides lending their memory.
enum class Need {
  kNothing,     ///< And each is a tensor, a grouping or None.
  kConversion,  ///< Nothing, but some are of other types, which the binding converts.
  kGradient,    ///< To record a backward pass, and each is a tensor, a grouping or None.
  kOperator,    ///< To trace or profile, apply a transform, a mode or a subclass, or copy an array.
};

Need torch_needs(const nb::tuple& arrays);

/// Adds what tells whether a call needs segbin.torch, and what that needs to keep to the same
/// rules.
void define_dispatch(nb::module_& module);

}  // namespace segbin::python
