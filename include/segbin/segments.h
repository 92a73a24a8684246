#pragma once

#include <cstdint>
#include <memory>

#include "segbin/execution.h"
#include "segbin/export.h"
#include "segbin/tensor.h"

namespace segbin {

namespace core {
struct StoredSegments;
}

/// Segment ids that have been checked and grouped once, to stand in for `segment_ids` and
/// `num_segments` in any number of calls. It keeps a copy of the ids and never changes. Copies
/// share their memory, which is 8 bytes an id and 4 a segment.
///
///     const segbin::Segments segments(std::vector{1, 0, 1}, 2);
///     segbin::segment_sum(std::vector{1.F, 2.F, 4.F}, segments).to_vector<float>();  // {2, 5}
class SEGBIN_API Segments {
 public:
  /// `segment_ids` is 1-D, of any integer type or bool. Both its length and `num_segments` are
  /// below 2^31. Rows that `out_of_range` drops stay dropped, whatever a later call's option says.
  Segments(const TensorView& segment_ids, std::int64_t num_segments,
           OutOfRange out_of_range = OutOfRange::kRaise, const Context& context = {});

  /// As dense int32, with -1 for each that was dropped.
  const TensorView& segment_ids() const noexcept;
  std::int64_t num_segments() const noexcept;

 private:
  friend core::StoredSegments;

  std::shared_ptr<const core::StoredSegments> stored_;
};

}  // namespace segbin
