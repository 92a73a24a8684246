#include "support/layout.h"

#include <algorithm>
#include <bit>

namespace segbin::test {
namespace {

constexpr std::endian kSwapped =
    std::endian::native == std::endian::little ? std::endian::big : std::endian::little;

std::endian byte_order_of(const Layout& layout) {
  return layout.byte_swapped ? kSwapped : std::endian::native;
}

void copy_elements(const TensorView& view, const std::byte* from, std::int64_t bytes,
                   std::byte* to) {
  if (view.byte_order() == kSwapped) {
    std::reverse_copy(from, from + bytes, to);
  } else {
    std::copy_n(from, bytes, to);
  }
}

}  // namespace

std::ostream& operator<<(std::ostream& stream, const Layout& layout) {
  if (layout.transposed) stream << " transposed";
  if (layout.reversed_axes != 0) stream << " reversed_axes=" << layout.reversed_axes;
  if (layout.element_gap != 0) stream << " element_gap=" << layout.element_gap;
  if (layout.row_gap != 0) stream << " row_gap=" << layout.row_gap;
  if (layout.unaligned) stream << " unaligned";
  if (layout.byte_swapped) stream << " byte_swapped";
  if (layout.broadcast) stream << " broadcast";
  return stream;
}

struct Geometry {
  /// `repeats(axis)` says whether the values are equal along it.
  template <typename Repeats>
  Geometry(DType dtype, const Dims& shape, const Layout& layout, Repeats repeats)
      : strides(shape), extent(size_of(dtype)) {
    const int rank = strides.size();
    std::int64_t stride = extent + layout.element_gap;
    for (int step = 0; step < rank; ++step) {
      const int axis = layout.transposed ? step : rank - 1 - step;
      const std::int64_t size = shape[axis];
      if (layout.broadcast && repeats(axis)) {
        strides[axis] = 0;
        continue;
      }
      const bool reversed = (layout.reversed_axes >> axis & 1) != 0;
      strides[axis] = reversed ? -stride : stride;
      extent += (size - 1) * stride;
      if (reversed) origin += (size - 1) * stride;
      stride = stride * size + layout.row_gap * size_of(dtype);
    }
    if (element_count(shape) == 0) extent = origin = 0;
    if (layout.unaligned) {
      extent += 2;
      origin += 1;
    }
  }

  Dims strides;
  std::int64_t extent;      // In bytes, like the rest.
  std::int64_t origin = 0;  // Of element zero.
};

template <typename Visit>
void PlacedArray::for_each_run(Visit visit) const {
  auto* origin = static_cast<std::byte*>(view_.data());
  const std::int64_t bytes = size_of(view_.dtype());
  if (offsets_.empty()) visit(origin, 0, view_.size() * bytes);
  for (std::int64_t i = 0; i < std::ssize(offsets_); ++i) visit(origin + offsets_[i], i, bytes);
}

PlacedArray::PlacedArray(const Array& array, const Layout& layout, Edge edge)
    : PlacedArray(array,
                  Geometry(array.dtype(), array.shape(), layout,
                           [&](int axis) { return repeated_along(array, axis) == array; }),
                  layout, edge) {}

PlacedArray::PlacedArray(const Array& array, const Geometry& geometry, const Layout& layout,
                         Edge edge)
    : pages_(geometry.extent),
      view_(MutableTensorView::from_byte_strides(
          pages_.at(edge, geometry.extent).data() + geometry.origin, array.dtype(), array.shape(),
          geometry.strides, byte_order_of(layout))),
      offsets_(layout == Layout{} ? 0 : array.size()) {
  for (std::int64_t i = 0; i < std::ssize(offsets_); ++i) offsets_[i] = byte_offset(view_, i);
  std::fill(pages_.bytes().begin(), pages_.bytes().end(), kFiller);
  store(array);
}

void PlacedArray::store(const Array& array) const {
  for_each_run([&](std::byte* address, std::int64_t index, std::int64_t bytes) {
    copy_elements(view_, array.address(index), bytes, address);
  });
}

Array PlacedArray::load() const {
  Array array(view_.dtype(), view_.shape());
  for_each_run([&](const std::byte* address, std::int64_t index, std::int64_t bytes) {
    copy_elements(view_, address, bytes, array.address(index));
  });
  return array;
}

bool PlacedArray::gaps_are_intact() const {
  for_each_run([](std::byte* address, std::int64_t, std::int64_t bytes) {
    std::fill_n(address, bytes, kFiller);
  });
  return is_untouched(pages_.bytes());
}

MutableTensorView unplaced_view(DType dtype, const Dims& shape, const Layout& layout) {
  const Geometry geometry(dtype, shape, layout, [](int /*axis*/) { return false; });
  return MutableTensorView::from_byte_strides(nullptr, dtype, shape, geometry.strides,
                                              byte_order_of(layout));
}

std::int64_t byte_offset(const TensorView& view, std::int64_t index) {
  std::int64_t offset = 0;
  for (int axis = view.rank() - 1; axis >= 0; --axis) {
    offset += index % view.shape()[axis] * view.byte_strides()[axis];
    index /= view.shape()[axis];
  }
  return offset;
}

Array repeated_along(const Array& array, int axis) {
  const std::int64_t inner = element_count(array.shape(), axis + 1);
  Array repeated = array;
  for (std::int64_t i = 0, size = array.size(); i < size; ++i) {
    const std::int64_t first = i - i / inner % array.shape()[axis] * inner;
    std::copy(array.address(first), array.address(first + 1), repeated.address(i));
  }
  return repeated;
}

}  // namespace segbin::test
