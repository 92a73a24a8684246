#pragma once

#include "cpu/groups/entry_block.h"
#include "cpu/groups/reduce_kernels.h"

namespace segbin::cpu {

/// The `index` of a maximum or minimum, which says where each element's gradient goes. Its values
/// are only ever compared, so they need no check.
class Winners {
 public:
  Winners(const TensorView& index, std::int64_t width) : index_(index, width) {}

  /// The rows of `grad` that `list` names for the entries of `block`, in `staging` and in the
  /// working dtype, with zero wherever another entry won. As int64 they must fit a `TileBuffer`.
  PickedRows mask(const RowPicker& grad, RowList list, const EntryBlock& block, core::Range columns,
                  TileBuffer& staging) const {
    const DType dtype = working_dtype(grad.dtype());
    TileBuffer rows;
    TileBuffer indices;
    reduce_kernels(dtype).mask(grad.view(list, columns, dtype, rows.bytes),
                               index_.view(list, columns, DType::kInt64, indices.bytes),
                               block.positions().numbers, columns.size, staging.bytes);
    return PickedRows::packed(staging.bytes, list.count, columns.size);
  }

 private:
  RowPicker index_;
};

}  // namespace segbin::cpu
