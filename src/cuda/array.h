// Any view as kernels see it: a flat, row-major sequence. Only this class handles strides,
// misalignment and byte order.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "core/dtypes.h"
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

  /// Whether each run of `length` elements can be read and written `size` elements at a time. A
  /// `size` above 1 must fill whole packs.
  bool has_packs(std::int64_t length, int size) const {
    if (size == 1) return is_plain_;
    const auto is_whole = [](auto bytes) { return bytes % std::int64_t{kPackBytes} == 0; };
    return is_plain_ && is_whole(reinterpret_cast<std::intptr_t>(data_)) &&
           axes_[0].stride == size_of(dtype_) && length % size == 0 && axes_[0].size % size == 0 &&
           std::all_of(axes_ + 1, axes_ + rank_, [&](auto axis) { return is_whole(axis.stride); });
  }

  /// Whether every element is aligned and in native byte order.
  bool is_plain() const { return is_plain_; }
  bool is_dense() const { return is_plain_ && rank_ == 1 && axes_[0].stride == size_of(dtype_); }

  /// The address of element zero.
  template <typename T>
  __host__ __device__ const T* address() const {
    return reinterpret_cast<const T*>(data_);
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
    return load_plain<T, kSize>(offset);
  }

  /// As `load_at`, for an array for which the host has checked `has_packs`.
  template <typename T, int kSize>
  __device__ Pack<T, kSize> load_plain(std::int64_t offset) const {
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
    return read_at<Value>(offset(index));
  }

  /// The same, but a double may also come from an integer.
  template <typename Value>
  __device__ Value read_number_at(std::int64_t at) const {
    if constexpr (std::is_same_v<Value, double>) {
      if (core::is_integer(dtype_)) {
        const auto bits = read_at<std::int64_t>(at);
        return dtype_ == DType::kUInt64 ? static_cast<double>(static_cast<std::uint64_t>(bits))
                                        : static_cast<double>(bits);
      }
    }
    return read_at<Value>(at);
  }

  template <typename Value>
  __device__ Value read_at(std::int64_t at) const {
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

  /// Rounds to any float dtype if `Value` is a float, and else wraps to any integer dtype.
  template <typename Value>
  __device__ void write(std::int64_t index, Value value) const {
    const std::int64_t at = offset(index);
    const auto as = [&]<typename T>(T /*type*/) { store_at(at, Pack<T, 1>{{convert<T>(value)}}); };
    if constexpr (std::is_floating_point_v<Value>) {
      if (dtype_ == DType::kFloat32) return as(float());
      if (dtype_ == DType::kFloat64) return as(double());
      return dtype_ == DType::kFloat16 ? as(Float16()) : as(BFloat16());
    } else {
      if (dtype_ == DType::kInt64 || dtype_ == DType::kUInt64) return as(std::int64_t());
      if (dtype_ == DType::kInt32 || dtype_ == DType::kUInt32) return as(std::int32_t());
      if (dtype_ == DType::kInt16 || dtype_ == DType::kUInt16) return as(std::int16_t());
      return as(std::int8_t());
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
