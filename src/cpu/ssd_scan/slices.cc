#include "cpu/ssd_scan/slices.h"

#include <cstdlib>

#include "core/elements.h"

namespace segbin::cpu::ssd {

using core::Range;

bool has_plain_rows(const TensorView& tensor) {
  return tensor.dtype() == DType::kFloat32 && core::Elements(tensor).is_plain() &&
         tensor.byte_strides()[tensor.rank() - 1] == size_of(DType::kFloat32);
}

Slice Slice::of_tokens(const TensorView& tensor, std::int64_t batch, Range tokens,
                       std::int64_t head) {
  const Dims& strides = tensor.byte_strides();
  return {tensor,
          batch * strides[0] + tokens.first * strides[1] + head * strides[2],
          {tokens.size, strides[1]},
          tensor.rank() == 4 ? Axis{tensor.shape()[3], strides[3]} : Axis{1, 0}};
}

Slice Slice::of_state(const TensorView& states, std::int64_t batch, std::int64_t head) {
  const Dims& strides = states.byte_strides();
  return {states,
          batch * strides[0] + head * strides[1],
          {states.shape()[3], strides[3]},
          {states.shape()[2], strides[2]}};
}

Slice Slice::of_head(const TensorView& tensor, std::int64_t head) {
  return {tensor, head * tensor.byte_strides()[0], {1, 0}, {1, 0}};
}

bool Slice::is_column_major() const {
  return rows_.size > 1 && rows_.stride != 0 && std::abs(rows_.stride) < std::abs(columns_.stride);
}

Prefetcher::Runs Slice::runs() const {
  if (is_column_major()) return transposed().runs();
  if (tensor_.size() == 0 || columns_.stride != size_of(tensor_.dtype())) return {};
  return {static_cast<const std::byte*>(tensor_.data()) + offset_, rows_.size, rows_.stride,
          columns_.size * columns_.stride};
}

Matrix Slice::transpose_in(float* spare) const {
  return {spare, columns_.size, rows_.size, padded(rows_.size)};
}

MutableTensorView Slice::view() const {
  auto* const data = static_cast<std::byte*>(const_cast<void*>(tensor_.data()));
  return MutableTensorView::from_byte_strides(
      data + offset_, tensor_.dtype(), {rows_.size, columns_.size}, {rows_.stride, columns_.stride},
      tensor_.byte_order());
}

Matrix Slice::in_place() const {
  return {static_cast<float*>(view().data()), rows_.size, columns_.size,
          rows_.stride / size_of(DType::kFloat32)};
}

template <typename Move>
void Slice::for_each_run(const Matrix& matrix, const Move& move) const {
  if (tensor_.size() == 0) return;
  const core::MutableElements elements(view());
  const std::int64_t rows_per_run = matrix.stride == columns_.size ? rows_.size : 1;
  for (std::int64_t row = 0; row < rows_.size; row += rows_per_run) {
    move(elements, Range{row * columns_.size, rows_per_run * columns_.size}, matrix.row(row));
  }
}

void Slice::read(const Matrix& to, float* spare) const {
  if (is_column_major()) {
    transposed().read(transpose_in(spare), nullptr);
    transpose(transpose_in(spare), to);
    return;
  }
  for_each_run(to, [](const auto& elements, Range run, float* row) { elements.read(run, row); });
}

void Slice::write(const Matrix& from, float* spare) const {
  if (is_column_major()) {
    transpose(from.corner(rows_.size, columns_.size), transpose_in(spare));
    transposed().write(transpose_in(spare), nullptr);
    return;
  }
  for_each_run(from, [](const auto& elements, Range run, float* row) { elements.write(run, row); });
}

void Slice::read(float* to) const {
  core::Elements(view()).read({0, rows_.size * columns_.size}, to);
}

void Slice::write(const float* from) const {
  core::MutableElements(view()).write({0, rows_.size * columns_.size}, from);
}

}  // namespace segbin::cpu::ssd
