#include "small_calls.h"

#include <algorithm>
#include <cstddef>
#include <limits>
#include <memory>
#include <optional>
#include <span>

#include "groupings.h"
#include "small_kernels.h"
#include "torch_tensors.h"

namespace segbin::python::small {
namespace {

using nb::handle;
using Description = nb::dlpack::dltensor;

/// The data and the result must each have fewer cells than this. From 2^16 on, the library may cut
/// a mean or a weighted count into parts, which changes its bits. It never cuts a plain sum, whose
/// limit is where the library becomes quicker.
std::int64_t cell_limit(Reduction reduction) {
  return reduction == Reduction::kSum ? 1 << 17 : 1 << 16;
}

/// A gradient is only copied. Up to this size, a second thread does not speed that up.
constexpr std::int64_t kGradientCellLimit = 1 << 17;

/// A tensor as rows of columns, with strides in elements.
struct Layout {
  template <typename T>
  bool holds() const {
    return dtype == nb::dtype<T>() && reinterpret_cast<std::uintptr_t>(data) % sizeof(T) == 0;
  }

  bool is_dense() const {
    return (width == 1 || column_stride == 1) && (rows <= 1 || row_stride == width);
  }

  const void* data;
  nb::dlpack::dtype dtype;
  Dims shape;
  std::int64_t rows;
  std::int64_t row_stride;
  std::int64_t width = 1;
  std::int64_t column_stride = 1;
};

/// None if `tensor` is empty, has `limit` cells or more, or has no one stride between its columns.
std::optional<Layout> layout_of(handle tensor, std::int64_t limit) {
  const std::optional<Description> found = torch::describe_on_cpu(tensor);
  if (!found || found->ndim == 0) return std::nullopt;
  Layout layout{found->data, found->dtype, std::span(found->shape, found->ndim), found->shape[0],
                found->strides[0]};
  for (int axis = found->ndim - 1; axis > 0; --axis) {
    if (found->shape[axis] == 1) continue;
    if (layout.width == 1) layout.column_stride = found->strides[axis];
    if (found->strides[axis] != layout.column_stride * layout.width) return std::nullopt;
    if (found->shape[axis] == 0) return std::nullopt;
    layout.width *= found->shape[axis];
  }
  if (layout.rows == 0 || layout.rows * layout.width >= limit) return std::nullopt;
  return layout;
}

/// None unless it is a plain `int` that is not negative and below `limit`.
std::optional<std::int64_t> size_below(handle value, std::int64_t limit) {
  int overflow = 0;
  const std::int64_t size =
      PyLong_CheckExact(value.ptr()) ? PyLong_AsLongLongAndOverflow(value.ptr(), &overflow) : -1;
  return size >= 0 && size < limit ? std::optional(size) : std::nullopt;
}

bool is_first(handle axis, int rank) {
  if (!PyLong_CheckExact(axis.ptr())) return false;
  int overflow = 0;
  const std::int64_t number = PyLong_AsLongLongAndOverflow(axis.ptr(), &overflow);
  return overflow == 0 && (number == 0 || number == -rank);
}

/// The slots of the rows, from ids or a `Segments`.
class Keys {
 public:
  /// Drops the ids from `end` on. Returns whether they are of a kind that it reads.
  bool read(handle ids, std::int64_t rows, std::int64_t end) {
    if (!torch::is_tensor(ids)) {
      const Segments* const segments = checked_segments(ids);
      return segments != nullptr && read_segments(*segments, rows);
    }
    const std::optional<Layout> layout = layout_of(ids, rows + 1);
    if (!layout || layout->shape.size() != 1 || layout->rows != rows || !layout->is_dense()) {
      return false;
    }
    if (layout->holds<std::int64_t>()) return read_ids<std::int64_t>(*layout, end);
    return layout->holds<std::int32_t>() && read_ids<std::int32_t>(*layout, end);
  }

  Slots slots() const { return slots_; }
  /// The number of segments, if the keys are a `Segments`.
  std::optional<std::int64_t> own_count() const { return own_count_; }
  bool dropped_an_id() const { return dropped_an_id_; }

 private:
  std::int32_t* allocate(std::int64_t rows) {
    if (rows > std::ssize(few_)) many_ = std::make_unique_for_overwrite<std::int32_t[]>(rows);
    std::int32_t* const slots = many_ ? many_.get() : few_;
    slots_ = {slots, static_cast<std::size_t>(rows)};
    return slots;
  }

  template <typename Id>
  bool read_ids(const Layout& layout, std::uint64_t end) {
    const auto* const ids = static_cast<const Id*>(layout.data);
    std::int32_t* const slots = allocate(layout.rows);
    // Most often all are in range, which a loop of vectors can tell by the sign bits.
    std::uint64_t signs = 0;
#pragma GCC unroll 4
    for (std::int64_t i = 0; i < layout.rows; ++i) {
      const auto id = static_cast<std::uint64_t>(ids[i]);
      slots[i] = static_cast<std::int32_t>(id);
      signs |= id | (end - 1 - id);
    }
    dropped_an_id_ = signs >> 63 != 0;
    for (std::int64_t i = 0; dropped_an_id_ && i < layout.rows; ++i) {
      const auto id = static_cast<std::uint64_t>(ids[i]);
      slots[i] = id < end ? static_cast<std::int32_t>(id) : -1;
    }
    return true;
  }

  bool read_segments(const Segments& segments, std::int64_t rows) {
    const Segments::Arrays& arrays = segments.arrays();
    const std::int64_t count = arrays.offsets.size() - 1;
    own_count_ = count;
    if (const std::optional<TensorView>& ids = arrays.segment_ids) {
      slots_ = {static_cast<const std::int32_t*>(ids->data()),
                static_cast<std::size_t>(ids->size())};
      return ids->rank() == 1 && ids->size() == rows;
    }
    const auto* const offsets = static_cast<const std::int32_t*>(arrays.offsets.data());
    if (offsets[count] > rows) return false;
    std::int32_t* const slots = allocate(rows);
    std::fill_n(slots, rows, -1);
    for (std::int64_t slot = 0; slot < count; ++slot) {
      std::fill(slots + offsets[slot], slots + offsets[slot + 1], slot);
    }
    return true;
  }

  std::int32_t few_[2048];
  std::unique_ptr<std::int32_t[]> many_;
  Slots slots_;
  std::optional<std::int64_t> own_count_;
  bool dropped_an_id_ = false;
};

/// Reads the keys, and gives the number of slots if that is below `limit`.
std::optional<std::int64_t> read_keys(const Arguments& call, std::int64_t rows, std::int64_t limit,
                                      Keys& keys) {
  // Python keeps one object for each of these literals.
  static const handle drop = intern("drop");
  static const handle raise = intern("raise");
  const bool drops = call.out_of_range.is(drop);
  const std::optional<std::int64_t> least =
      call.least_count ? size_below(call.least_count, limit) : 0;
  const std::optional<std::int64_t> given = size_below(call.count, limit);
  if (!(drops || call.out_of_range.is(raise)) || !least || !(given || call.count.is_none()) ||
      !keys.read(call.ids, rows, given.value_or(limit - 1))) {
    return std::nullopt;
  }
  if (const std::optional<std::int64_t> own = keys.own_count()) {
    return given || call.reduction == Reduction::kBincount || own >= limit ? std::nullopt : own;
  }
  // Without a count, the id that was dropped may be one that needs more slots.
  if (keys.dropped_an_id() && !(drops && given)) return std::nullopt;
  if (given) return given >= least ? given : std::nullopt;
  return std::max<std::int64_t>(*least, std::ranges::max(keys.slots()) + 1);
}

/// None if the fill would have to be rounded, which is left to the library.
template <typename T>
std::optional<T> fill_of(const Arguments& call) {
  if (!call.fill) return std::numeric_limits<T>::quiet_NaN();
  if (call.reduction == Reduction::kSum) return std::nullopt;
  if (const auto whole = size_below(call.fill, 1 << 24)) return static_cast<T>(*whole);
  if (!PyFloat_CheckExact(call.fill.ptr())) return std::nullopt;
  const double real = PyFloat_AsDouble(call.fill.ptr());
  const auto fill = static_cast<T>(real);
  return fill == real ? std::optional(fill) : std::nullopt;
}

template <typename T>
nb::object new_like(handle like, const Dims& shape, Matrix<T>& matrix) {
  nb::object tensor = torch::allocate("segbin", like, {dtype_of<T>(), shape, 0, Device()});
  matrix.data = static_cast<T*>(torch::data_of_new(tensor));
  return tensor;
}

template <typename T>
nb::object reduce(const Arguments& call, const Layout& layout) {
  const std::optional<T> fill = fill_of<T>(call);
  Keys keys;
  const auto count = read_keys(call, layout.rows, cell_limit(call.reduction) / layout.width, keys);
  if (!fill || count <= 0) return {};
  const Matrix<const T> data{static_cast<const T*>(layout.data), layout.rows, layout.width};
  Dims shape = layout.shape;
  shape[0] = *count;
  Matrix<T> result{nullptr, *count, layout.width};
  nb::object tensor = new_like(call.data, shape, result);
  bool is_done = false;
  if (call.reduction == Reduction::kSum) {
    is_done = Kernels<T>::sum(data, keys.slots(), result);
  } else if (call.reduction == Reduction::kBincount) {
    is_done = Kernels<T>::precise_sum(data, keys.slots(), result);
  } else if (call.reduction == Reduction::kMean) {
    is_done = Kernels<T>::mean(data, keys.slots(), *fill, result);
  } else {
    Matrix<std::int64_t> index{};
    const nb::object index_tensor = new_like(call.data, shape, index);
    Kernels<T>::extreme(call.reduction == Reduction::kMax, data, keys.slots(), *fill, result,
                        index.data);
    return nb::make_tuple(tensor, index_tensor);
  }
  return is_done ? tensor : nb::object();
}

/// Copies a strided gradient. Those are common: that of `Tensor.sum` has strides of zero.
template <typename T>
Matrix<const T> made_dense(const Layout& layout, std::unique_ptr<T[]>& storage) {
  const auto* const data = static_cast<const T*>(layout.data);
  if (layout.is_dense()) return {data, layout.rows, layout.width};
  storage = std::make_unique_for_overwrite<T[]>(layout.rows * layout.width);
  for (std::int64_t i = 0; i < layout.rows; ++i) {
    const T* const row = data + i * layout.row_stride;
    T* const copy = storage.get() + i * layout.width;
    if (layout.column_stride == 0) {
      std::fill_n(copy, layout.width, *row);
    } else {
      for (std::int64_t k = 0; k < layout.width; ++k) copy[k] = row[k * layout.column_stride];
    }
  }
  return {storage.get(), layout.rows, layout.width};
}

template <typename T>
nb::object spread(const Arguments& call, handle grad_tensor, const Layout& layout,
                  handle index_tensor, std::int64_t rows) {
  Keys keys;
  std::optional<Layout> index;
  if (call.reduction == Reduction::kMax || call.reduction == Reduction::kMin) {
    index = layout_of(index_tensor, kGradientCellLimit);
    if (!index || !index->holds<std::int64_t>() || !index->is_dense() ||
        index->shape != layout.shape) {
      return {};
    }
  } else if (!keys.read(call.ids, rows, layout.rows) ||
             keys.own_count().value_or(layout.rows) != layout.rows) {
    return {};
  }
  std::unique_ptr<T[]> storage;
  const Matrix<const T> grad = made_dense(layout, storage);
  Dims shape = layout.shape;
  shape[0] = rows;
  Matrix<T> result{nullptr, rows, layout.width};
  nb::object tensor = new_like(grad_tensor, shape, result);
  if (index) {
    Kernels<T>::extreme_backward(grad, static_cast<const std::int64_t*>(index->data), result);
  } else if (call.reduction == Reduction::kMean) {
    Kernels<T>::mean_backward(grad, keys.slots(), result);
  } else {
    Kernels<T>::sum_backward(grad, keys.slots(), result);
  }
  return tensor;
}

}  // namespace

nb::object forward(const Arguments& call) {
  const std::optional<Layout> data = layout_of(call.data, cell_limit(call.reduction));
  if (!data || !data->is_dense() || !is_first(call.axis, data->shape.size()) ||
      (call.reduction == Reduction::kBincount && data->shape.size() != 1) ||
      !has_standard_arithmetic()) {
    return {};
  }
  if (data->holds<float>()) return reduce<float>(call, *data);
  return data->holds<double>() ? reduce<double>(call, *data) : nb::object();
}

nb::object backward(const Arguments& call, handle grad, handle index, handle shape) {
  const std::optional<Layout> layout = layout_of(grad, kGradientCellLimit);
  if (!layout || !is_first(call.axis, layout->shape.size()) || !has_standard_arithmetic())
    return {};
  const std::optional<std::int64_t> rows =
      size_below(item(shape, 0), kGradientCellLimit / layout->width);
  if (rows <= 0) return {};
  if (layout->holds<float>()) return spread<float>(call, grad, *layout, index, *rows);
  return layout->holds<double>() ? spread<double>(call, grad, *layout, index, *rows) : nb::object();
}

}  // namespace segbin::python::small
