// Each function adds a family of operators to the module. An operator takes the parameters of its
// row in segbin/_table.py, and then `out` and `accumulate` if it has them.
#pragma once

#include "argument.h"

namespace segbin::python {

void define_reductions(nb::module_& module);
void define_aggregates(nb::module_& module);
void define_counts(nb::module_& module);
void define_bins(nb::module_& module);
void define_factorize(nb::module_& module);
void define_scans(nb::module_& module);

}  // namespace segbin::python
