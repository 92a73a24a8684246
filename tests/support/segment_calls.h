// Calls of the functions that take segment ids or a `Segments`.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "reference/membership.h"
#include "reference/reducers.h"
#include "support/call.h"
#include "support/random.h"

namespace segbin::test {

/// What a call is given. A `Segments` is made within the call, on the CPU and from no input, unless
/// it is `kSegmentsOfAnInput`.
enum class Given { kIdsAndCount, kIdsAlone, kSegments, kSegmentsOfAnInput };

/// Ids, and how a call is given them.
struct ByIds {
  /// Through `Segments::from_offsets`, for reduced axes of the shape `rows`.
  static ByIds of_offsets(const Array& offsets, const Dims& rows, const Axes& axis = 0);

  TestCall reduce(const Array& data, const Reduction& reduction) const;
  /// Calls `segment_reduce_several`, and gives the result for `reduction`, which follows `others`.
  TestCall beside(const std::vector<Reduce>& others, const Array& data,
                  const Reduction& reduction) const;
  /// Calls `segment_sum`, `segment_mean`, `segment_max` or `segment_min`.
  TestCall by_name(const Array& data, const Reduction& reduction) const;
  /// Takes the shape from `data`, and the index from its extremes.
  TestCall reduce_backward(const Array& grad, const Array& data, Reduce reduce) const;
  TestCall softmax(const Array& data) const;
  TestCall softmax_backward(const Array& grad, const Array& y) const;

  /// Makes a call give its `index` in place of its result.
  TestCall index_of(const TestCall& call, const Reduction& reduction) const;

  Membership membership(const Array& data) const { return {data.shape(), ids, count, axis}; }
  Dims result_shape(const Dims& data) const { return test::result_shape(data, axis, count); }

  Array ids;
  std::int64_t count;
  bool drop = false;
  Given given = Given::kIdsAndCount;
  Axes axis = 0;
  std::optional<Array> offsets = std::nullopt;
};

/// Any ids or offsets for these axes, given in any way but `kIdsAlone`.
ByIds any_segments(Random& random, const Dims& shape, const Axes& axis);

/// Leaves elements out in any ways, or in none.
void add_any_gaps(Random& random, const Dims& shape, Reduction& reduction);

}  // namespace segbin::test
