// Moves 2-D slices of the caller's tensors to and from float32 matrices.
#pragma once

#include <cstdint>

#include "core/arithmetic.h"
#include "cpu/ssd_scan/matrix.h"
#include "segbin/tensor.h"

namespace segbin::cpu::ssd {

/// Whether the last axis is an array of native float32.
bool has_plain_rows(const TensorView& tensor);

class Slice {
 public:
  /// `tensor[batch, tokens, head]`, a row for each token. `head` may be a group.
  static Slice of_tokens(const TensorView& tensor, std::int64_t batch, core::Range tokens,
                         std::int64_t head);

  /// `states[batch, head]`, transposed to N by P as the kernels keep it.
  static Slice of_state(const TensorView& states, std::int64_t batch, std::int64_t head);

  /// `tensor[head]`.
  static Slice of_head(const TensorView& tensor, std::int64_t head);

  Slice transposed() const { return {tensor_, offset_, columns_, rows_}; }

  /// The memory to prefetch. It is empty unless the elements are contiguous along one axis.
  Prefetcher::Runs runs() const;

  // A column-major slice passes through `spare`, which has room for its transpose. Models pass
  // such views, because their convolution leaves the tokens innermost.
  void read(const Matrix& to, float* spare) const;
  void write(const Matrix& from, float* spare) const;

  /// The slice where it lies, if its tensor `has_plain_rows`.
  Matrix in_place() const;

  // In row-major order, without padding. Only a slice of a `MutableTensorView` may be written.
  void read(float* to) const;
  void write(const float* from) const;

 private:
  struct Axis {
    std::int64_t size;
    std::int64_t stride;  // In bytes.
  };

  Slice(const TensorView& tensor, std::int64_t offset, Axis rows, Axis columns)
      : tensor_(tensor), offset_(offset), rows_(rows), columns_(columns) {}

  bool is_column_major() const;
  Matrix transpose_in(float* spare) const;
  MutableTensorView view() const;

  /// Calls `move(elements, run, values)` for runs of the slice that are contiguous in `matrix`.
  template <typename Move>
  void for_each_run(const Matrix& matrix, const Move& move) const;

  const TensorView& tensor_;
  std::int64_t offset_;
  Axis rows_;
  Axis columns_;
};

}  // namespace segbin::cpu::ssd
