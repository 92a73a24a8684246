// The operators with several results. Each returns a tuple, with None for a result that was not
// asked for. Given a `Placeholder`, they only check the arguments.
#pragma once

#include "argument.h"

namespace segbin::python {

nb::object call_ssd_scan(nb::handle x, nb::handle dt, nb::handle A, nb::handle B, nb::handle C,
                         nb::handle D, nb::handle initial_state, nb::handle return_final_state);

nb::object call_ssd_scan_backward(nb::handle grad, nb::handle x, nb::handle dt, nb::handle A,
                                  nb::handle B, nb::handle C, nb::handle D,
                                  nb::handle initial_state, nb::handle grad_final_state);

}  // namespace segbin::python
