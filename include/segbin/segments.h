#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "segbin/execution.h"
#include "segbin/export.h"
#include "segbin/tensor.h"

namespace segbin {

/// Segment ids that are checked and grouped once, to replace `segment_ids` and `num_segments` in
/// any number of calls. It keeps a copy of the ids and never changes. Copies share their memory,
/// which is 8 bytes for each id and 4 for each segment.
///
/// It is on the same device as the ids. On a GPU, the grouping is queued on the context's stream,
/// and the object must outlive the work that uses it.
///
///     const segbin::Segments segments(std::vector{1, 0, 1}, 2);
///     segbin::segment_sum(std::vector{1.F, 2.F, 4.F}, segments).to_vector<float>();  // {2, 5}
class SEGBIN_API Segments {
 public:
  /// The whole contents of a `Segments`, as dense int32 arrays on one device. `view_of` makes a
  /// `Segments` from them again.
  struct Arrays {
    /// The rows of segment `s` are the entries of `order` from `offsets[s]` up to, but not
    /// including, `offsets[s + 1]`.
    TensorView offsets;
    /// The ids in their original shape, with -1 for each that was dropped. Absent after
    /// `from_offsets`.
    std::optional<TensorView> segment_ids = std::nullopt;
    /// The numbers of the rows that are kept, sorted stably by id. On a GPU the dropped rows follow
    /// them. Absent after `from_offsets`, whose offsets are row numbers themselves.
    std::optional<TensorView> order = std::nullopt;
  };

  /// The caller's memory, in which `from_ids_into` builds the `Arrays`. Each view is dense int32,
  /// and on the device of the ids.
  struct Storage {
    /// 1-D, with `num_segments + 1` elements. Its length sets the number of segments.
    MutableTensorView offsets;
    /// In the shape of the ids.
    MutableTensorView segment_ids;
    /// 1-D, with an element for each id.
    MutableTensorView order;
  };

  /// Groups `segment_ids`, which hold any integer type or bool and have the shape of the axes that
  /// later calls will reduce. Both their number and `num_segments` must be below 2^31. Rows that
  /// `out_of_range` drops stay dropped, whatever the option of a later call says.
  Segments(const TensorView& segment_ids, std::int64_t num_segments,
           OutOfRange out_of_range = OutOfRange::kRaise, const Context& context = {});

  /// Segments of consecutive rows: segment `s` is the rows from `offsets[s]` up to, but not
  /// including, `offsets[s + 1]`. This needs no sort, and only 4 bytes for each segment.
  ///
  /// The offsets are 1-D, lie in `[0, 2^31)`, and must not decrease. Rows before the first offset
  /// and from the last one on are dropped, so the data may have more rows than the last offset.
  static Segments from_offsets(const TensorView& offsets, const Context& context = {});

  /// Like the constructor, but uses the caller's memory `out`, which must outlive the result and
  /// stay unchanged. On a GPU that saves a `cudaMalloc`, and a wait when the memory is freed.
  static Segments from_ids_into(const TensorView& segment_ids, const Storage& out,
                                OutOfRange out_of_range = OutOfRange::kRaise,
                                const Context& context = {});
  /// Like `from_offsets`, but uses the caller's memory, as `from_ids_into` does. `out` is dense
  /// int32, in the shape of `offsets`.
  static Segments from_offsets_into(const TensorView& offsets, const MutableTensorView& out,
                                    const Context& context = {});

  /// A `Segments` that refers to the arrays that `arrays()` returned, or to copies of them. They
  /// must outlive the result and stay unchanged.
  ///
  /// It checks that they cannot cause an access out of bounds, which is far faster than grouping
  /// again. It does not check that they agree with each other. On a GPU it waits for the stream.
  static Segments view_of(const Arrays& arrays, const Context& context = {});

  /// The grouped ids, for storing them or for `view_of`.
  const Arrays& arrays() const noexcept;

  /// The ids as dense int32, with -1 for each that was dropped. It is empty after `from_offsets`.
  const TensorView& segment_ids() const noexcept;
  std::int64_t num_segments() const noexcept;
  /// The number of ids, the dropped ones included. After `from_offsets`, the last offset.
  std::int64_t num_rows() const noexcept;

  /// The number of rows in each segment, as a new int64 array. This, `offsets` and `order` throw
  /// for a `Segments` on a GPU; read `arrays()` there.
  Tensor counts() const;
  /// A new int64 array that starts at 0. The rows of segment `s` are the entries of `order()` from
  /// `offsets()[s]` up to, but not including, `offsets()[s + 1]`.
  Tensor offsets() const;
  /// The numbers of the rows that are kept, sorted stably by id, as a new int64 array.
  Tensor order() const;

 private:
  struct Stored;

  Segments() = default;

  static Segments holding(std::string_view op, Stored&& stored);

  std::shared_ptr<const Stored> stored_;
};

}  // namespace segbin
