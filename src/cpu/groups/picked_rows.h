// Rows of a tensor of any layout, picked by number.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "core/elements.h"

namespace segbin::cpu {

struct RowList {
  /// The number `steps` after the one at `i`, or the last one known.
  std::int64_t later(std::int64_t i, std::int64_t steps) const {
    return numbers[std::min(i + steps, known - 1)];
  }

  const std::uint32_t* numbers;
  std::int64_t count;
  std::int64_t known;  // `count` or more: the rest are wanted soon, and so worth prefetching.
};

/// Plain arrays that a kernel can read. Row `i` starts `list.numbers[i] * stride` elements after
/// `first`.
struct PickedRows {
  /// The rows of a buffer in their order, which are at most `EntryBlock::kMaxSize`.
  static PickedRows packed(const void* buffer, std::int64_t count, std::int64_t columns);

  const void* first;
  std::int64_t stride;
  RowList list;
};

class RowPicker {
 public:
  /// `tensor` is taken as rows of `width` elements, which is above 0. Rows that pass through a
  /// buffer must fit a `TileBuffer`, in its dtype and in the tensor's.
  RowPicker(const TensorView& tensor, std::int64_t width);

  DType dtype() const { return elements_.dtype(); }
  std::int64_t width() const { return width_; }

  /// Whether `in_place` may be used.
  bool has_plain_rows() const { return row_stride_.has_value(); }
  PickedRows in_place(RowList list, core::Range columns) const;

  /// Copies `columns` of each row to `buffer`, without gaps and as `dtype`.
  void read(RowList list, core::Range columns, DType dtype, void* buffer) const;

  /// The rows as `dtype`: in place where they can be, and otherwise in `buffer`.
  PickedRows view(RowList list, core::Range columns, DType dtype, void* buffer) const;

 protected:
  core::Elements elements_;
  std::int64_t width_;
  std::optional<std::int64_t> row_stride_;
};

class RowPlacer : public RowPicker {
 public:
  RowPlacer(const MutableTensorView& tensor, std::int64_t width)
      : RowPicker(tensor, width), destination_(tensor) {}

  /// The reverse of `read`.
  void write(RowList list, core::Range columns, DType dtype, const void* buffer) const;

 private:
  core::MutableElements destination_;
};

}  // namespace segbin::cpu
