#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "segbin/execution.h"
#include "segbin/export.h"
#include "segbin/tensor.h"

namespace segbin {

/// Segment ids that have been checked and grouped once, to stand in for `segment_ids` and
/// `num_segments` in any number of calls. It keeps a copy of the ids and never changes. Copies
/// share their memory, which is 8 bytes an id and 4 a segment. It lies on the device of the ids. On
/// a GPU it is made in the order of the context's stream, and must outlive the work that uses it.
///
///     const segbin::Segments segments(std::vector{1, 0, 1}, 2);
///     segbin::segment_sum(std::vector{1.F, 2.F, 4.F}, segments).to_vector<float>();  // {2, 5}
class SEGBIN_API Segments {
 public:
  /// All that a `Segments` is, as dense int32 arrays on one device.
  struct Arrays {
    /// Segment `s` is `order[offsets[s]]` up to `order[offsets[s + 1]]`.
    TensorView offsets;
    /// The ids in their shape, with -1 for each that was dropped. None after `from_offsets`.
    std::optional<TensorView> segment_ids = std::nullopt;
    /// The rows that are kept, sorted stably by id. None after `from_offsets`, where segment `s` is
    /// the rows from `offsets[s]` up to `offsets[s + 1]`. On a GPU the dropped rows follow.
    std::optional<TensorView> order = std::nullopt;
  };

  /// The caller's memory for the `Arrays` of some ids: dense int32, and on their device.
  struct Storage {
    /// 1-D, with one element more than there are to be segments.
    MutableTensorView offsets;
    /// In the shape of the ids.
    MutableTensorView segment_ids;
    /// 1-D, with an element for each id.
    MutableTensorView order;
  };

  /// `segment_ids` is of any integer type or bool, and has the shape of the axes that calls will
  /// reduce. Both its size and `num_segments` are below 2^31. Rows that `out_of_range` drops stay
  /// dropped, whatever a later call's option says.
  Segments(const TensorView& segment_ids, std::int64_t num_segments,
           OutOfRange out_of_range = OutOfRange::kRaise, const Context& context = {});

  /// Makes segment `s` the rows from `offsets[s]` up to `offsets[s + 1]`, with no sort and in 4
  /// bytes a segment. The offsets are 1-D, in `[0, 2^31)`, and must not fall. Rows that they leave
  /// out are dropped, so data may have more rows than the last offset.
  static Segments from_offsets(const TensorView& offsets, const Context& context = {});

  // These two do the same in the caller's memory, which must outlive the result and stay unchanged.
  // On a GPU that saves a `cudaMalloc`, and a wait when the memory is freed.

  static Segments from_ids_into(const TensorView& segment_ids, const Storage& out,
                                OutOfRange out_of_range = OutOfRange::kRaise,
                                const Context& context = {});
  /// `out` is dense int32, in the shape of `offsets`.
  static Segments from_offsets_into(const TensorView& offsets, const MutableTensorView& out,
                                    const Context& context = {});

  /// Refers to what `arrays()` gave, or to copies of it, which must outlive the result and stay
  /// unchanged. It checks that they lead to no access outside an array, in a time far below that of
  /// grouping. It does not check that they agree with each other. On a GPU it waits for the stream.
  static Segments view_of(const Arrays& arrays, const Context& context = {});

  const Arrays& arrays() const noexcept;

  /// As dense int32, with -1 for each that was dropped. It is empty after `from_offsets`.
  const TensorView& segment_ids() const noexcept;
  std::int64_t num_segments() const noexcept;
  /// The number of ids, the dropped ones included. After `from_offsets`, the last offset.
  std::int64_t num_rows() const noexcept;

  // Each of these gives a new int64 array. They refuse a GPU's arrays, which `arrays()` gives.

  /// The number of rows in each segment.
  Tensor counts() const;
  /// Segment `s` is `order()[offsets()[s]]` up to `order()[offsets()[s + 1]]`, so they start at 0.
  Tensor offsets() const;
  /// The rows that are kept, sorted stably by id.
  Tensor order() const;

 private:
  struct Stored;

  Segments() = default;

  static Segments holding(std::string_view op, Stored&& stored);

  std::shared_ptr<const Stored> stored_;
};

}  // namespace segbin
