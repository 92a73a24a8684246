// Any view as a flat, row-major sequence that is read and written in blocks. This is where strides,
// misalignment and byte order end: kernels see plain arrays.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "core/arithmetic.h"
#include "core/tuning.h"
#include "segbin/tensor.h"

namespace segbin::core {

class Elements {
 public:
  struct Axis {
    std::int64_t size;
    std::int64_t stride;  // In bytes.
  };

  explicit Elements(const TensorView& view);

  DType dtype() const { return dtype_; }
  std::int64_t size() const { return size_; }
  const void* data() const { return data_; }
  /// Whether `data()` is a plain array of all the elements.
  bool is_dense() const { return is_dense_; }

  /// Whether every element is aligned and in native byte order.
  bool is_plain() const { return is_plain_; }
  bool is_swapped() const { return is_swapped_; }
  /// Innermost first, and merged wherever the strides allow.
  std::span<const Axis> axes() const { return std::span(axes_).first(rank_); }

  /// Copies `range` to `buffer` as `dtype`; see `convert` for the pairs that are allowed.
  void read(Range range, DType dtype, void* buffer) const;

  /// The elements of `range` as `dtype`: in place if they are a plain array of it, or else a copy
  /// in `buffer`.
  const void* view(Range range, DType dtype, void* buffer) const {
    if (is_dense_ && dtype == dtype_) return data_ + range.first * size_of(dtype);
    return view_strided(range, dtype, buffer);
  }

  template <typename T>
  void read(Range range, T* buffer) const {
    read(range, dtype_of<T>(), buffer);
  }

  template <typename T>
  const T* view(Range range, T* buffer) const {
    return static_cast<const T*>(view(range, dtype_of<T>(), buffer));
  }

  /// As `view`, but in the tensor's own dtype, whose size `T` must have.
  template <typename T>
  const T* view_bits(Range range, T* buffer) const {
    return static_cast<const T*>(view(range, dtype_, buffer));
  }

  /// Starts bringing `range`, or the part of it that exists, into the cache.
  void prefetch(Range range) const {
    if (!is_dense_) return;
    const std::int64_t end = std::min(range.end(), size_) * size_of(dtype_);
    for (std::int64_t at = range.first * size_of(dtype_); at < end; at += kCacheLineBytes) {
      __builtin_prefetch(data_ + at);
    }
  }

 protected:
  const void* view_strided(Range range, DType dtype, void* buffer) const;

  /// The address of `range` if it is a plain array, or else null.
  std::byte* plain_array(Range range) const;

  /// Moves `range` between the tensor and a plain array of the same dtype.
  template <bool kToTensor>
  void transfer(Range range, std::byte* packed) const;

  std::byte* data_;
  std::int64_t size_;
  DType dtype_;
  bool is_swapped_;
  bool is_plain_;
  bool is_dense_;
  int rank_ = 0;
  std::array<Axis, kMaxRank> axes_;
};

class MutableElements : public Elements {
 public:
  /// `write` is only for a view that may be written.
  explicit MutableElements(const TensorView& view) : Elements(view) {}

  void* data() const { return data_; }

  /// Whether the tensor is too large to stay in the cache. Non-temporal stores then save reading
  /// each line first: 1.2 against 2.0 ms for 48 MiB on Ice Lake. Use them only within
  /// `parallel_for`, which ends with the fence that they need.
  bool prefers_streaming() const {
    return is_dense_ && size_ * size_of(dtype_) > tuning().shared_cache_bytes;
  }

  /// Stores `values`, which hold `dtype`, in `range`.
  void write(Range range, DType dtype, const void* values) const;

  template <typename T>
  void write(Range range, const T* values) const {
    write(range, dtype_of<T>(), values);
  }

 private:
  void stream(Range range, DType dtype, const std::byte* values) const;
};

}  // namespace segbin::core
