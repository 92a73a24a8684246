// What stands behind `segbin.Segments` and `segbin.Graph`.
//
// Python holds a grouping through the array of ids that the grouping keeps, and passes that array
// as an ordinary argument. A call that recognises the array's address reuses the grouping, and any
// other groups anew. So torch's operators take nothing but tensors, and can be traced and exported.
#pragma once

#include <cstdint>

#include "call.h"
#include "segbin/graph.h"
#include "segbin/segments.h"

namespace segbin::python {

/// Each returns a NumPy array of the checked ids, which keeps their grouping alive.
nb::object call_group_ids(nb::handle segment_ids, nb::handle num_segments, nb::handle out_of_range);
nb::object call_group_edges(nb::handle edge_index, nb::handle num_sources, nb::handle num_targets);

/// The arguments that say which segment each row is in. Make it while holding the GIL.
class SegmentArguments {
 public:
  SegmentArguments(Call& call, nb::handle segment_ids, nb::handle num_segments, nb::handle policy);

  /// Calls `function(segments)` or `function(segment_ids, num_segments)`.
  template <typename Function>
  Tensor apply(const Function& function) const {
    return segments_ != nullptr ? function(*segments_) : function(ids, count);
  }

  const TensorView ids;
  const std::int64_t count;
  const OutOfRange out_of_range;

 private:
  const Segments* segments_ = nullptr;  // It lives as long as the array behind `ids`.
};

/// The graph that holds `edge_index`, or else a new one.
Graph graph_of(const TensorView& edge_index, std::int64_t num_sources, std::int64_t num_targets);

}  // namespace segbin::python
