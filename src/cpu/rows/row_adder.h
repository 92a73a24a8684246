// Adds rows of any float or integer layout to a table of sums: straight from the tensor where a
// kernel can read it, and through a small buffer where not.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "core/elements.h"
#include "cpu/rows/row_kernels.h"

namespace segbin::cpu {

class RowAdder {
 public:
  /// `data` is read as rows of `width` elements, which is above 0.
  RowAdder(const TensorView& data, std::int64_t width, DType sum_dtype);

  const core::Elements& data() const { return data_; }
  std::int64_t width() const { return width_; }
  DType sum_dtype() const { return sum_dtype_; }

  /// Whether a row's elements are neighbours in memory, so that rows can be read in any order.
  bool has_compact_rows() const { return has_compact_rows_; }

  /// The most rows that `scatter` takes at once.
  std::int64_t block_rows() const;

  /// Adds each entry's row of `block` to its slot. The table's rows are `table_width` sums long;
  /// any beyond `width()` are padding, and receive arbitrary values.
  void scatter(core::Range block, const Entries& entries, std::byte* table,
               std::int64_t table_width) const;

  /// As `scatter`, for rows of a single four-byte sum, whose ids it reads itself.
  void scatter_words(core::Range block, IdReader& reader, core::Range window,
                     std::byte* table) const;

  /// Adds `columns` of the rows of each group in `range` to a table of just that shape.
  void gather(const Groups& groups, core::Range range, core::Range columns, std::byte* table) const;

 private:
  void scatter_staged(core::Range block, const Entries& entries, std::byte* table,
                      std::int64_t table_width) const;
  void add_staged(core::Range elements, std::byte* sums) const;
  const std::byte* address(std::int64_t row, std::int64_t column) const;

  core::Elements data_;
  std::int64_t width_;
  DType sum_dtype_;
  bool has_compact_rows_;
  std::optional<std::int64_t> row_stride_;  // None if the rows are staged.
  RowKernels kernels_;
};

}  // namespace segbin::cpu
