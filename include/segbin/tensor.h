#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <ranges>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include "segbin/device.h"
#include "segbin/dims.h"
#include "segbin/dtype.h"
#include "segbin/export.h"

namespace segbin {

/// A `std::vector`, `std::span`, `std::array` or the like of a supported type.
template <typename Range>
concept ElementRange = std::ranges::contiguous_range<Range> && std::ranges::sized_range<Range> &&
    Element<std::ranges::range_value_t<Range>>;

/// An `ElementRange` that can be written and that outlives the expression which names it.
template <typename Range>
concept WritableElementRange = ElementRange<Range> && std::ranges::borrowed_range<Range> &&
    !std::is_const_v<std::remove_reference_t<std::ranges::range_reference_t<Range>>>;

/// A pointer to a supported type.
template <typename Pointer>
concept ElementPointer =
    std::is_pointer_v<Pointer> && Element<std::remove_const_t<std::remove_pointer_t<Pointer>>>;

/// A read-only view of an array that someone else owns. Strides may be negative or zero, and the
/// data need not be aligned.
///
/// The constructors throw `Error` for a negative size, for strides that do not match the shape,
/// and for an array whose bytes cannot be indexed in 64 bits.
class SEGBIN_API TensorView {
 public:
  /// A 1-D view of a container.
  template <ElementRange Range>
  TensorView(const Range& values) : TensorView(values, Dims{std::ranges::size(values)}) {}

  /// A row-major view of a container, which must hold exactly the elements of `shape`.
  template <ElementRange Range>
  TensorView(const Range& values, const Dims& shape)
      : TensorView(std::ranges::data(values), dtype_of<std::ranges::range_value_t<Range>>(),
                   shape) {
    require_size(std::ranges::size(values));
  }

  /// A row-major view of what a pointer leads to. A C array is a container, and its size is
  /// checked.
  template <ElementPointer Pointer>
  TensorView(const Pointer& data, const Dims& shape)
      : TensorView(data, dtype_of<std::remove_cvref_t<decltype(*data)>>(), shape) {}

  /// A strided view. `data` points at element zero, and `strides` count elements.
  template <Element T>
  TensorView(const T* data, const Dims& shape, const Dims& strides)
      : TensorView(data, dtype_of<T>(), shape, strides) {}

  /// A row-major view whose dtype is known only at run time.
  TensorView(const void* data, DType dtype, const Dims& shape);

  /// A strided view whose dtype is known only at run time. `strides` count elements.
  TensorView(const void* data, DType dtype, const Dims& shape, const Dims& strides);

  /// The most general view, as NumPy describes arrays: strides in bytes, and either byte order.
  static TensorView from_byte_strides(const void* data, DType dtype, const Dims& shape,
                                      const Dims& byte_strides,
                                      std::endian byte_order = std::endian::native);

  /// The same view, of memory that lies on `device`. Nothing is copied. Views start on the CPU.
  [[nodiscard]] TensorView on(Device device) const;

  const void* data() const noexcept { return data_; }
  Device device() const noexcept { return device_; }
  DType dtype() const noexcept { return dtype_; }
  const Dims& shape() const noexcept { return shape_; }
  /// The distance in bytes between neighbouring elements along each axis.
  const Dims& byte_strides() const noexcept { return byte_strides_; }
  std::endian byte_order() const noexcept { return byte_order_; }
  /// The number of axes.
  int rank() const noexcept { return shape_.size(); }
  /// The number of elements.
  std::int64_t size() const noexcept { return size_; }

  /// Whether this is a plain C array: row-major without gaps, aligned, in native byte order.
  bool is_dense() const noexcept;

  /// The elements in row-major order. Throws `Error` unless the view is dense, holds `T` and is on
  /// the CPU.
  template <Element T>
  std::span<const T> values() const {
    require_dense(dtype_of<T>());
    return {static_cast<const T*>(data_), static_cast<std::size_t>(size_)};
  }

 private:
  void require_size(std::size_t size) const;
  void require_dense(DType dtype) const;

  const void* data_;
  Dims shape_;
  Dims byte_strides_;
  std::int64_t size_;
  Device device_;
  DType dtype_;
  std::endian byte_order_ = std::endian::native;
};

/// A view that can receive a result. It is built in the same ways as `TensorView`.
class MutableTensorView : public TensorView {
 public:
  template <WritableElementRange Range>
  // NOLINTNEXTLINE(bugprone-forwarding-reference-overload): the concept rules out views.
  MutableTensorView(Range&& values) : TensorView(values) {}

  template <WritableElementRange Range>
  MutableTensorView(Range&& values, const Dims& shape) : TensorView(values, shape) {}

  template <ElementPointer Pointer>
  requires(!std::is_const_v<std::remove_pointer_t<Pointer>>)
      MutableTensorView(const Pointer& data, const Dims& shape)
      : TensorView(data, shape) {}

  template <Element T>
  requires(!std::is_const_v<T>) MutableTensorView(T* data, const Dims& shape, const Dims& strides)
      : TensorView(data, shape, strides) {}

  MutableTensorView(void* data, DType dtype, const Dims& shape) : TensorView(data, dtype, shape) {}

  MutableTensorView(void* data, DType dtype, const Dims& shape, const Dims& strides)
      : TensorView(data, dtype, shape, strides) {}

  static MutableTensorView from_byte_strides(void* data, DType dtype, const Dims& shape,
                                             const Dims& byte_strides,
                                             std::endian byte_order = std::endian::native) {
    return MutableTensorView(
        TensorView::from_byte_strides(data, dtype, shape, byte_strides, byte_order));
  }

  [[nodiscard]] MutableTensorView on(Device device) const {
    return MutableTensorView(TensorView::on(device));
  }

  void* data() const noexcept { return const_cast<void*>(TensorView::data()); }

  template <Element T>
  std::span<T> values() const {
    return {static_cast<T*>(data()), TensorView::values<T>().size()};
  }

 private:
  explicit MutableTensorView(const TensorView& view) : TensorView(view) {}
};

/// What an operator returns: a new dense array, or the caller's `out` if there was one.
/// Copies share their elements.
class SEGBIN_API Tensor : public MutableTensorView {
 public:
  /// Allocates a dense array on the CPU and leaves its elements unset. Throws `Error` if it cannot.
  Tensor(DType dtype, const Dims& shape);

  /// Refers to `view`. If `storage` owns that memory, the tensor keeps it alive.
  explicit Tensor(const MutableTensorView& view, std::shared_ptr<void> storage = nullptr)
      : MutableTensorView(view), storage_(std::move(storage)) {}

  template <Element T>
  std::span<T> values() const& {
    return MutableTensorView::values<T>();
  }

  /// Deleted because the span would outlive a temporary's memory. Store the tensor in a variable,
  /// or use `to_vector`.
  template <Element T>
  std::span<T> values() const&& = delete;

  /// A copy of `values<T>()`.
  template <Element T>
  std::vector<T> to_vector() const {
    const std::span<T> all = values<T>();
    return {all.begin(), all.end()};
  }

 private:
  Tensor(std::shared_ptr<void> storage, DType dtype, const Dims& shape);

  std::shared_ptr<void> storage_;
};

}  // namespace segbin
