// Which elements of an array are reduced together.
#pragma once

#include <cstdint>
#include <vector>

#include "reference/array.h"
#include "segbin/axes.h"

namespace segbin::test {

/// For each axis of an array of this rank, whether `axes` names it.
std::vector<bool> reduced_axes(const Axes& axes, int rank);

/// The sizes of the axes that `axes` names, which is the shape of shared ids.
Dims reduced_shape(const Dims& shape, const Axes& axes);

/// Where the result has its axis of segments: in place of the first reduced axis, or as bins do.
enum class SegmentAxis { kInPlace, kLast };

Dims result_shape(const Dims& shape, const Axes& axes, std::int64_t segments,
                  SegmentAxis place = SegmentAxis::kInPlace);

struct Member {
  /// Its flat index in the data.
  std::int64_t element;
  /// The flat index of the element of the result that it goes to.
  std::int64_t cell;
  /// Counts in row-major order over the reduced axes.
  std::int64_t position;
};

struct Membership {
  /// `ids` are shared, unless they have the rank of `shape`.
  Membership(const Dims& shape, const Array& ids, std::int64_t count, const Axes& axes,
             SegmentAxis place = SegmentAxis::kInPlace);

  /// The number of members of each cell.
  std::vector<std::int64_t> counts() const;

  Dims data_shape;
  Dims result_shape;
  std::int64_t segments;
  /// The product of the reduced axes' sizes.
  std::int64_t rows;
  /// The elements whose id is in range. Those of any one cell come in index order.
  std::vector<Member> members;
};

}  // namespace segbin::test
