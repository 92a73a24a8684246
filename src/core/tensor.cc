#include "segbin/tensor.h"

#include <algorithm>
#include <new>
#include <utility>

#include "core/arithmetic.h"
#include "core/fail.h"
#include "core/memory.h"
#include "core/shape.h"

namespace segbin {
namespace {

using core::fail;

std::int64_t checked_bytes(std::string_view where, DType dtype, const Dims& shape) {
  if (dtype > DType::kFloat8E5M2) fail(ErrorCode::kInvalidDType, where, "the dtype is unknown");
  if (std::any_of(shape.begin(), shape.end(), [](std::int64_t size) { return size < 0; })) {
    fail(ErrorCode::kInvalidShape, {where, "shape"}, "must not be negative, got ", shape);
  }
  const auto bytes = core::dense_bytes(dtype, shape);
  if (!bytes) {
    fail(ErrorCode::kOutOfMemory, where, "an array of shape ", shape, " and dtype ", dtype,
         " cannot be indexed in 64 bits");
  }
  return *bytes;
}

/// Turns strides that count `unit` bytes into strides that count bytes.
Dims checked_byte_strides(const TensorView& view, Dims strides, std::int64_t unit) {
  const Dims& shape = view.shape();
  if (strides.size() != shape.size()) {
    fail(ErrorCode::kInvalidShape, {"TensorView", "strides"},
         "must have one value for each axis of ", shape, ", got ", strides);
  }
  std::int64_t reach = size_of(view.dtype());
  for (int axis = 0; axis < shape.size(); ++axis) {
    std::int64_t bytes = 0;
    std::int64_t span = 0;
    if (__builtin_mul_overflow(strides[axis], unit, &bytes) ||
        __builtin_mul_overflow(bytes, bytes < 0 ? 1 - shape[axis] : shape[axis] - 1, &span) ||
        __builtin_add_overflow(reach, span, &reach)) {
      fail(ErrorCode::kInvalidShape, "TensorView", "stride ", strides[axis], " on axis ", axis,
           " of ", shape, " cannot be indexed in 64 bits");
    }
    strides[axis] = bytes;
  }
  return strides;
}

std::shared_ptr<void> allocate_elements(DType dtype, const Dims& shape) {
  const std::int64_t bytes = checked_bytes("Tensor", dtype, shape);
  try {
    if (bytes <= 4 << 10) {  // One allocation in place of two, which a small call would notice.
      const auto block = std::make_shared_for_overwrite<std::byte[]>(bytes + core::kCacheLineBytes);
      return {block, core::align_to_cache_line(block.get())};
    }
    const auto buffer = std::make_shared<core::Buffer>(bytes);
    return {buffer, buffer->data()};
  } catch (const std::bad_alloc&) {
    fail(ErrorCode::kOutOfMemory, "Tensor", "cannot allocate ", bytes,
         " bytes for an array of shape ", shape, " and dtype ", dtype);
  }
}

}  // namespace

std::string to_string(Device device) {
  if (device == Device()) return "cpu";
  return (device.kind == DeviceKind::kCuda ? "cuda:" : "cpu:") + std::to_string(device.index);
}

TensorView::TensorView(const void* data, DType dtype, const Dims& shape)
    : data_(data), shape_(shape), byte_strides_(shape), size_(1), dtype_(dtype) {
  checked_bytes("TensorView", dtype, shape);
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    byte_strides_[axis] = size_ * size_of(dtype);
    size_ *= shape[axis];
  }
}

TensorView::TensorView(const void* data, DType dtype, const Dims& shape, const Dims& strides)
    : TensorView(data, dtype, shape) {
  byte_strides_ = checked_byte_strides(*this, strides, size_of(dtype));
}

TensorView TensorView::from_byte_strides(const void* data, DType dtype, const Dims& shape,
                                         const Dims& byte_strides, std::endian byte_order) {
  TensorView view(data, dtype, shape);
  view.byte_strides_ = checked_byte_strides(view, byte_strides, 1);
  if (size_of(dtype) > 1) view.byte_order_ = byte_order;
  return view;
}

TensorView TensorView::on(Device device) const {
  if (device != Device() && (device.kind != DeviceKind::kCuda || device.index < 0)) {
    fail(ErrorCode::kInvalidDevice, "TensorView", "there is no device ", device);
  }
  TensorView view = *this;
  view.device_ = device;
  return view;
}

bool TensorView::is_dense() const noexcept {
  if (size_ == 0) return true;
  std::int64_t expected = size_of(dtype_);
  if (byte_order_ != std::endian::native || !core::is_aligned(data_, expected)) return false;
  for (int axis = rank() - 1; axis >= 0; --axis) {
    if (shape_[axis] != 1 && byte_strides_[axis] != expected) return false;
    expected *= shape_[axis];
  }
  return true;
}

void TensorView::require_size(std::size_t size) const {
  if (std::cmp_not_equal(size, size_)) {
    fail(ErrorCode::kInvalidShape, "TensorView", "shape ", shape_, " needs ", size_,
         " elements, got ", size);
  }
}

void TensorView::require_dense(DType dtype) const {
  if (device_ != Device()) {
    fail(ErrorCode::kInvalidDevice, "values", "the tensor is on ", device_, ", not on the CPU");
  }
  if (dtype != dtype_) {
    fail(ErrorCode::kInvalidDType, "values", "the tensor holds ", dtype_, ", not ", dtype);
  }
  if (!is_dense()) {
    fail(ErrorCode::kInvalidValue, "values", "the tensor is strided, unaligned or byte-swapped");
  }
}

Tensor::Tensor(DType dtype, const Dims& shape)
    : Tensor(allocate_elements(dtype, shape), dtype, shape) {}

Tensor::Tensor(std::shared_ptr<void> storage, DType dtype, const Dims& shape)
    : MutableTensorView(storage.get(), dtype, shape), storage_(std::move(storage)) {}

}  // namespace segbin
