// Any view as kernels see it: a flat, row-major sequence. This is where strides, misalignment and
// byte order end.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "core/elements.h"
#include "cuda/numbers.h"
#include "segbin/tensor.h"

namespace segbin::cuda {

/// Kernels take it as a `__grid_constant__`, which spares each thread a copy of the axes.
class Array {
 public:
  explicit Array(const TensorView& view)
      : data_(static_cast<std::byte*>(const_cast<void*>(view.data()))),
        dtype_(view.dtype()),
        is_swapped_(view.byte_order() != std::endian::native) {
    const core::Elements elements(view);
    is_plain_ = elements.is_plain();
    rank_ = static_cast<int>(elements.axes().size());
    std::copy(elements.axes().begin(), elements.axes().end(), axes_);
  }

  /// Whether each run of `length` elements can be read and written in whole packs.
  bool has_packs(std::int64_t length) const {
    const auto is_whole = [](auto bytes) { return bytes % std::int64_t{kPackBytes} == 0; };
    return is_plain_ && is_whole(reinterpret_cast<std::intptr_t>(data_)) &&
           axes_[0].stride == size_of(dtype_) && is_whole(length * axes_[0].stride) &&
           is_whole(axes_[0].size * axes_[0].stride) &&
           std::all_of(axes_ + 1, axes_ + rank_, [&](auto axis) { return is_whole(axis.stride); });
  }

  __host__ __device__ DType dtype() const { return dtype_; }

  /// In bytes, between neighbours along the view's last axis.
  __device__ std::int64_t step() const { return axes_[0].stride; }

  /// In bytes, from element zero.
  __device__ std::int64_t offset(std::int64_t index) const {
    std::int64_t bytes = 0;
#pragma unroll 1
    for (int axis = 0; axis < rank_ - 1; ++axis) {
      const std::int64_t outer = index / axes_[axis].size;
      bytes += (index - outer * axes_[axis].size) * axes_[axis].stride;
      index = outer;
    }
    return bytes + index * axes_[rank_ - 1].stride;
  }

  /// `T` has the size of an element. Several at once need `has_packs`.
  template <typename T, int kSize = 1>
  __device__ Pack<T, kSize> load_at(std::int64_t offset) const {
    if constexpr (kSize == 1) {
      if (!is_plain_) return {{load_by_bytes<T>(offset)}};
    }
    return *reinterpret_cast<const Pack<T, kSize>*>(data_ + offset);
  }

  template <typename T, int kSize>
  __device__ void store_at(std::int64_t offset, const Pack<T, kSize>& pack) const {
    if constexpr (kSize == 1) {
      if (!is_plain_) return store_by_bytes(offset, pack.values[0]);
    }
    *reinterpret_cast<Pack<T, kSize>*>(data_ + offset) = pack;
  }

  template <typename T>
  __device__ T load(std::int64_t index) const {
    return load_at<T>(offset(index)).values[0];
  }

  /// Stores `value` in an array that holds `T`.
  template <typename T, typename Value>
  __device__ void store(std::int64_t index, Value value) const {
    store_at(offset(index), Pack<T, 1>{{convert<T>(value)}});
  }

  /// From any float dtype if `Value` is a float, and else from any integer dtype or bool.
  template <typename Value>
  __device__ Value read(std::int64_t index) const {
    const std::int64_t at = offset(index);
    const auto from = [&]<typename T>(T /*type*/) {
      return convert<Value>(load_at<T>(at).values[0]);
    };
    if constexpr (std::is_floating_point_v<Value>) {
      if (dtype_ == DType::kFloat32) return from(float());
      if (dtype_ == DType::kFloat64) return from(double());
      return dtype_ == DType::kFloat16 ? from(Float16()) : from(BFloat16());
    } else {
      if (dtype_ == DType::kInt32) return from(std::int32_t());
      if (dtype_ == DType::kInt64 || dtype_ == DType::kUInt64) return from(std::int64_t());
      if (dtype_ == DType::kUInt8) return from(std::uint8_t());
      if (dtype_ == DType::kBool) return from(std::uint8_t()) != 0 ? 1 : 0;
      if (dtype_ == DType::kInt8) return from(std::int8_t());
      if (dtype_ == DType::kInt16) return from(std::int16_t());
      if (dtype_ == DType::kUInt16) return from(std::uint16_t());
      return from(std::uint32_t());
    }
  }

  /// Rounds to any float dtype if `Value` is a float, and else wraps to int32 or int64.
  template <typename Value>
  __device__ void write(std::int64_t index, Value value) const {
    if constexpr (std::is_floating_point_v<Value>) {
      if (dtype_ == DType::kFloat32) return store<float>(index, value);
      if (dtype_ == DType::kFloat64) return store<double>(index, value);
      if (dtype_ == DType::kFloat16) return store<Float16>(index, value);
      store<BFloat16>(index, value);
    } else {
      if (dtype_ == DType::kInt32) return store<std::int32_t>(index, value);
      store<std::int64_t>(index, value);
    }
  }

 private:
  template <typename T>
  __device__ T load_by_bytes(std::int64_t offset) const {
    Pack<std::byte, sizeof(T)> bytes;
#pragma unroll
    for (int i = 0; i < int{sizeof(T)}; ++i) bytes.values[i] = data_[offset + place_of<T>(i)];
    return std::bit_cast<T>(bytes);
  }

  template <typename T>
  __device__ void store_by_bytes(std::int64_t offset, T value) const {
    const auto bytes = std::bit_cast<Pack<std::byte, sizeof(T)>>(value);
#pragma unroll
    for (int i = 0; i < int{sizeof(T)}; ++i) data_[offset + place_of<T>(i)] = bytes.values[i];
  }

  template <typename T>
  __device__ int place_of(int byte) const {
    return is_swapped_ ? int{sizeof(T)} - 1 - byte : byte;
  }

  std::byte* data_;
  DType dtype_;
  bool is_swapped_;
  bool is_plain_;
  int rank_;
  core::Elements::Axis axes_[kMaxRank] = {};
};

}  // namespace segbin::cuda
