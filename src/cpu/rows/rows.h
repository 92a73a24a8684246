// A tensor of any layout as a matrix, whose rows are read and written a block at a time. Only this
// code handles the strides of a reduction's data: kernels see contiguous rows at a constant
// distance.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "core/elements.h"
#include "core/lookahead.h"
#include "core/parallel.h"

namespace segbin::cpu {

inline constexpr std::int64_t kBufferBytes = 16 << 10;

/// Room for a block of rows, or for the slots that they go to, in the first-level cache.
struct Buffer {
  // With room for the padding that a kernel reads past the last row.
  alignas(core::kCacheLineBytes) std::byte bytes[kBufferBytes + core::kCacheLineBytes];
};

/// Row `i` is `first + numbers[i]`.
struct RowList {
  static RowList of(core::Range rows) { return {nullptr, rows.size, rows.size, rows.first}; }

  std::int64_t operator[](std::int64_t i) const {
    return first + (numbers != nullptr ? numbers[i] : i);
  }

  /// The row `steps` after the one at `i`, or the last one known.
  std::int64_t later(std::int64_t i, std::int64_t steps) const {
    return (*this)[std::min(i + steps, known - 1)];
  }

  RowList slice(core::Range some) const {
    if (numbers == nullptr) return {nullptr, some.size, known - some.first, first + some.first};
    return {numbers + some.first, some.size, known - some.first, first};
  }

  const std::uint32_t* numbers;  // Null stands for 0, 1, 2 and so on.
  std::int64_t count;
  std::int64_t known;  // How many rows the list can name. Those past `count` serve for prefetching.
  std::int64_t first = 0;
};

/// Plain arrays that a kernel can read. Row `i` starts `list[i] * stride` elements after `origin`.
struct PlainRows {
  static PlainRows packed(const void* buffer, std::int64_t count, std::int64_t columns) {
    return {buffer, columns, RowList::of({0, count})};
  }

  template <typename T>
  const T* row(std::int64_t number) const {
    return static_cast<const T*>(origin) + number * stride;
  }

  const void* origin;
  std::int64_t stride;
  RowList list;
};

/// Calls `body(rows, columns)` for pieces of a matrix that have at most `capacity` elements and
/// `most_rows` rows. A piece is whole rows or a part of one, and so is contiguous in a row-major
/// matrix.
template <typename Body>
void for_each_piece(std::int64_t rows, std::int64_t columns, std::int64_t capacity,
                    std::int64_t most_rows, const Body& body) {
  const std::int64_t step = std::clamp<std::int64_t>(capacity / columns, 1, most_rows);
  for (const core::Range some : core::Chunks({0, rows}, step)) {
    for (const core::Range part : core::Chunks({0, columns}, capacity)) body(some, part);
  }
}

/// The columns are cut into panels, which are best read one after the other, each from its first
/// row to its last. A dense matrix is a single panel.
struct Panels {
  std::int64_t count() const {
    return width == all_columns ? 1 : core::ceil_div(all_columns, width);
  }
  core::Range columns(std::int64_t panel) const {
    return {panel * width, std::min(width, all_columns - panel * width)};
  }

  std::int64_t all_columns;
  std::int64_t width;
  /// Whether a panel's columns lie further apart than its rows, so that only consecutive rows are
  /// quick to read.
  bool is_transposed = false;
};

class Rows {
 public:
  /// `width` is above 0, and is the product of the sizes of some of the tensor's last axes.
  Rows(const TensorView& tensor, std::int64_t width);

  DType dtype() const { return elements_.dtype(); }
  std::int64_t width() const { return width_; }
  bool is_dense() const { return elements_.is_dense(); }
  std::byte* data() const { return static_cast<std::byte*>(elements_.data()); }
  Panels panels() const;

  /// Whether `in_place` may be used.
  bool is_plain(core::Range columns) const;
  PlainRows in_place(RowList list, core::Range columns) const;

  /// Copies `columns` of each row to `buffer`, as a contiguous array of `dtype`.
  void read(RowList list, core::Range columns, DType dtype, void* buffer) const;

  /// The rows as `dtype`: in place where they can be, and otherwise in `buffer`.
  PlainRows view(RowList list, core::Range columns, DType dtype, void* buffer) const;

  /// As `view`, for one column, which it returns as a contiguous array.
  const void* view_column(core::Range rows, std::int64_t column, DType dtype, void* buffer) const;

  /// A prefetcher for the block of the same size that follows `rows`, spread over `steps` steps.
  core::Lookahead lookahead(core::Range rows, core::Range columns, std::int64_t steps) const;

 protected:
  struct Axes {
    /// In bytes.
    std::int64_t offset(std::int64_t index) const;

    std::array<core::Elements::Axis, kMaxRank> axes;  // Innermost first.
    int rank = 0;
  };

  template <bool kToTensor>
  void transfer(RowList list, core::Range columns, DType dtype, std::byte* packed) const;

  core::MutableElements elements_;

 private:
  template <bool kToTensor>
  void copy(RowList list, core::Range columns, std::byte* packed) const;
  template <bool kToTensor>
  void copy_apart(RowList list, core::Range columns, std::byte* packed) const;

  std::int64_t width_;
  Axes row_axes_;
  Axes column_axes_;
};

class MutableRows : public Rows {
 public:
  MutableRows(const MutableTensorView& tensor, std::int64_t width) : Rows(tensor, width) {}

  /// The reverse of `read`.
  void write(RowList list, core::Range columns, DType dtype, const void* buffer) const;

  /// Whether it is faster to compute values of `dtype` directly in `data()` than in a buffer that
  /// is then written.
  bool is_made_in_place(DType dtype) const {
    return is_dense() && dtype == this->dtype() && !elements_.prefers_streaming();
  }
};

/// Sets every element to zero.
void clear(const MutableTensorView& tensor, core::Threads threads);

}  // namespace segbin::cpu
