// The C++ side of `segbin.Segments` and `segbin.Graph`.
//
// Each has `_arrays`, its whole contents, and `_checked`, the library's object that owns them. One
// that has passed through a torch operator has only the arrays, so a call must check them again.
#pragma once

#include <cstdint>
#include <optional>

#include "invocation.h"
#include "segbin/graph.h"
#include "segbin/segments.h"

namespace segbin::python {

void define_groupings(nb::module_& module);

/// Whether `value` is a `segbin.Segments` or a `segbin.Graph`.
bool is_grouping(nb::handle value);

/// A grouping's `_checked` attribute.
nb::object checked_of(nb::handle grouping);

/// The C++ object of a `segbin.Segments` on the CPU, valid while `value` lives. Null for anything
/// else, or if it has none.
const Segments* checked_segments(nb::handle value);

/// The arguments that say which segment each element is in. Make it while holding the GIL.
class SegmentArguments {
 public:
  SegmentArguments(Invocation& call, nb::handle segment_ids, nb::handle num_segments,
                   nb::handle out_of_range);

  /// Calls `function(segments)` or `function(segment_ids, count)`.
  template <typename Count, typename Function>
  auto apply(const Count& count, const Function& function) const {
    return ids_ ? function(*ids_, count) : function(*segments_);
  }

  /// None where a `Segments` was given.
  const std::optional<TensorView>& ids() const { return ids_; }
  std::optional<std::int64_t> count() const { return count_; }
  OutOfRange out_of_range() const { return out_of_range_; }

 private:
  std::optional<TensorView> ids_;
  std::optional<Segments> segments_;
  std::optional<std::int64_t> count_;
  OutOfRange out_of_range_;
};

/// Refuses all but a `segbin.Graph`.
Graph to_graph(const Argument& graph);

}  // namespace segbin::python
