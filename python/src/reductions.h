// The segment functions beyond the sum, and the graph functions.
#pragma once

#include "argument.h"

namespace segbin::python {

using nb::handle;

nb::object call_segment_mean(handle data_object, handle ids, handle count, handle fill,
                             handle out_of_range, handle out);
nb::object call_segment_max(handle data, handle ids, handle count, handle fill, handle return_index,
                            handle out_of_range, handle out);
nb::object call_segment_min(handle data, handle ids, handle count, handle fill, handle return_index,
                            handle out_of_range, handle out);
nb::object call_segment_reduce_backward(handle grad_object, handle ids, handle count, handle reduce,
                                        handle index, handle out_of_range, handle out);
nb::object call_segment_softmax(handle data_object, handle ids, handle count, handle out_of_range,
                                handle out);
nb::object call_segment_softmax_backward(handle grad_object, handle y_object, handle ids,
                                         handle count, handle out_of_range, handle out);
nb::object call_aggregate(handle x_object, handle edge_index, handle num_sources,
                          handle num_targets, handle weight, handle reduce, handle return_index,
                          handle out);
nb::object call_aggregate_backward(handle grad_object, handle edge_index, handle num_sources,
                                   handle num_targets, handle weight, handle reduce, handle index,
                                   handle out);
nb::object call_aggregate_weight_backward(handle grad_object, handle x_object, handle edge_index,
                                          handle num_sources, handle num_targets, handle reduce,
                                          handle per_head, handle index, handle out);

}  // namespace segbin::python
