#include "cpu/quantiles/kernels.h"

#include <algorithm>
#include <bit>

#include "core/simd.h"
#include "cpu/quantiles/ordinals.h"
#include "reducers/quantile.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/quantiles/kernels.cc"
#include <hwy/foreach_target.h>

#include "cpu/rows/columns-inl.h"

HWY_BEFORE_NAMESPACE();
namespace segbin::cpu::quantiles::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using core::Range;

template <typename T>
void encode(DType dtype, void* elements, std::int64_t count, std::uint8_t* HWY_RESTRICT kept,
            bool skips_nan) {
  const Coding<T> coding(dtype);
  auto* HWY_RESTRICT const values = static_cast<T*>(elements);
  for (std::int64_t i = 0; i < count; ++i) values[i] = coding.encode(values[i]);
  if (kept == nullptr) return;
  if (skips_nan) {
    for (std::int64_t i = 0; i < count; ++i) kept[i] &= values[i] != coding.kLast ? 1 : 0;
  }
  for (std::int64_t i = 0; i < count; ++i) values[i] = kept[i] != 0 ? values[i] : coding.kLast;
}

/// Batcher's merge exchange. Its comparisons depend on the number of rows alone, so that all
/// columns can make them together.
template <typename T>
HWY_FLATTEN void sort_columns(void* ordinals, std::int64_t rows, std::int64_t columns) {
  if (rows < 2) return;
  const auto exchange = [&](std::int64_t first, std::int64_t second) HWY_ATTR {
    T* const low = static_cast<T*>(ordinals) + first * columns;
    T* const high = static_cast<T*>(ordinals) + second * columns;
    cpu::HWY_NAMESPACE::for_each_vector<T>(columns, [=](auto d, std::int64_t column) HWY_ATTR {
      const auto a = hn::LoadU(d, low + column);
      const auto b = hn::LoadU(d, high + column);
      hn::StoreU(hn::Min(a, b), d, low + column);
      hn::StoreU(hn::Max(a, b), d, high + column);
    });
  };
  // Orders each row for which `(row & bit) == wanted` with the row `distance` later.
  const auto round = [&](std::int64_t bit, std::int64_t wanted, std::int64_t distance) HWY_ATTR {
    for (std::int64_t run = wanted; run < rows - distance; run += 2 * bit) {
      const std::int64_t end = std::min(run + bit, rows - distance);
      for (std::int64_t row = run; row < end; ++row) exchange(row, row + distance);
    }
  };
  const auto top = static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(rows - 1)));
  for (std::int64_t bit = top; bit > 0; bit /= 2) {
    round(bit, 0, bit);
    for (std::int64_t span = top; span > bit; span /= 2) round(bit, bit, span - bit);
  }
}

/// Moves the values that pass to the front, and returns how many. It has no branch, which would be
/// unpredictable.
template <typename T, typename Test>
HWY_INLINE std::int64_t partition(T* values, std::int64_t count, const Test& passes) {
  std::int64_t front = 0;
#pragma GCC unroll 4
  for (std::int64_t i = 0; i < count; ++i) {
    const T value = values[i];
    values[i] = values[front];
    values[front] = value;
    front += passes(value) ? 1 : 0;
  }
  return front;
}

template <typename T>
T pivot_of(const T* values, std::int64_t count) {
  const auto middle = [](T a, T b, T c) { return std::clamp(c, std::min(a, b), std::max(a, b)); };
  const std::int64_t step = count / 9;
  const auto of_third = [&](std::int64_t first) {
    return middle(values[first], values[first + 3 * step], values[first + 6 * step]);
  };
  return middle(of_third(0), of_third(step), of_third(2 * step));
}

/// Quicksort, but only of the ranges that hold a rank that is wanted.
template <typename T, typename IsWanted>
void sort_wanted(T* values, Range range, int splits_left, const IsWanted& is_wanted) {
  while (range.size > 1 && is_wanted(range)) {
    T* const first = values + range.first;
    // Running out of splits bounds the time for input that defeats the pivots.
    if (range.size <= 12 || splits_left-- == 0) return std::sort(first, first + range.size);
    const T pivot = pivot_of(first, range.size);
    std::int64_t front = partition(first, range.size, [=](T value) { return value < pivot; });
    if (front > 0) {
      sort_wanted(values, {range.first, front}, splits_left, is_wanted);
    } else {
      front = partition(first, range.size, [=](T value) { return value == pivot; });
    }
    range = {range.first + front, range.size - front};
  }
}

template <typename T>
void select(DType dtype, void* ordinals, std::int64_t count, std::span<const double> fractions) {
  // With more, a full sort is faster than testing each one.
  constexpr std::size_t kManyFractions = 64;
  auto* const values = static_cast<T*>(ordinals);
  if (const Coding<T> coding(dtype); coding.has_nan()) {
    T nans = 0;
    for (std::int64_t i = 0; i < count; ++i) nans |= values[i] == coding.kLast ? 1 : 0;
    if (nans != 0) return static_cast<void>(values[count - 1] = coding.kLast);
  }
  const auto is_wanted = [&](Range range) {
    return fractions.size() > kManyFractions || std::ranges::any_of(fractions, [&](double q) {
             const reducers::Rank rank(q, count);
             return rank.upper >= range.first && rank.lower < range.end();
           });
  };
  const auto depth = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(count)));
  sort_wanted(values, {0, count}, 3 * depth, is_wanted);
}

Kernels kernels(DType dtype) {
  Kernels found{};
  core::visit_size(dtype, [&]<typename T>(std::type_identity<T> /*type*/) {
    found = {encode<T>, sort_columns<T>, select<T>};
  });
  return found;
}

}  // namespace
}  // namespace segbin::cpu::quantiles::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace segbin::cpu::quantiles {

Kernels kernels(DType dtype) { return SEGBIN_DISPATCH(kernels)(dtype); }

}  // namespace segbin::cpu::quantiles
#endif
