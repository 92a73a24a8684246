// The many ways in which the same values can lie in memory.
#pragma once

#include <cstdint>
#include <ostream>
#include <vector>

#include "reference/array.h"
#include "segbin/tensor.h"
#include "support/memory.h"

namespace segbin::test {

/// The default is a plain C array.
struct Layout {
  /// The first axis varies fastest, rather than the last.
  bool transposed = false;
  /// Bit `a` gives axis `a` a negative stride.
  unsigned reversed_axes = 0;
  /// Unused bytes after each element.
  int element_gap = 0;
  /// Unused elements after each run of each axis, as in a slice of a larger array.
  int row_gap = 0;
  bool unaligned = false;
  bool byte_swapped = false;
  /// A zero stride for each axis along which the values are equal. Not for results.
  bool broadcast = false;

  friend bool operator==(const Layout&, const Layout&) = default;
};

/// Each way of not being a plain array of two axes or more, and then all at once.
inline constexpr Layout kUnusualLayouts[] = {
    {.transposed = true}, {.reversed_axes = 1},   {.reversed_axes = ~0U},
    {.element_gap = 8},   {.element_gap = 3},     {.row_gap = 5},
    {.unaligned = true},  {.byte_swapped = true}, {true, ~0U, 3, 5, true, true}};

std::ostream& operator<<(std::ostream& stream, const Layout& layout);

struct Geometry;

/// An array laid out in guarded memory, with `kFiller` in all the gaps.
class PlacedArray {
 public:
  PlacedArray(const Array& array, const Layout& layout, Edge edge);

  const MutableTensorView& view() const { return view_; }
  void make_read_only() const { pages_.make_read_only(); }

  void store(const Array& array) const;
  Array load() const;

  /// Whether every byte that is no element's still holds `kFiller`. Erases the elements.
  bool gaps_are_intact() const;

 private:
  PlacedArray(const Array& array, const Geometry& geometry, const Layout& layout, Edge edge);

  // Calls `visit(address, index, bytes)` for each run of adjacent elements.
  template <typename Visit>
  void for_each_run(Visit visit) const;

  GuardedPages pages_;
  MutableTensorView view_;
  std::vector<std::int64_t> offsets_;  // Of each element; empty for the default layout.
};

/// A view without data, for a plan.
MutableTensorView unplaced_view(DType dtype, const Dims& shape, const Layout& layout);

/// From element zero to the element at row-major `index`.
std::int64_t byte_offset(const TensorView& view, std::int64_t index);

/// Copies the first position of `axis` to the others, so that `Layout::broadcast` applies.
Array repeated_along(const Array& array, int axis);

}  // namespace segbin::test
