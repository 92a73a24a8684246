#include "small_kernels.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <memory>
#include <type_traits>
#include <vector>

namespace segbin::python::small {
namespace {

/// Calls `body(width)`, with a constant for the narrowest rows, whose loops would be all overhead.
template <typename Body>
void with_width(std::int64_t width, const Body body) {
  if (width == 1) return body(std::integral_constant<std::int64_t, 1>());
  if (width == 3) return body(std::integral_constant<std::int64_t, 3>());
  body(width);
}

/// `count` is positive. A product is quicker, and has the same bits where the reciprocal is exact.
template <typename T, typename Quotient, typename Width>
void divide(const T* __restrict row, Width width, std::int32_t count,
            Quotient* __restrict quotients) {
  const auto divisor = static_cast<T>(count);
  if (width >= 16 && std::has_single_bit(static_cast<std::uint32_t>(count))) {
    const T factor = 1 / divisor;
    for (std::int64_t k = 0; k < width; ++k) quotients[k] = static_cast<Quotient>(row[k] * factor);
  } else {
    for (std::int64_t k = 0; k < width; ++k) quotients[k] = static_cast<Quotient>(row[k] / divisor);
  }
}

template <typename T, typename Sum>
void add_row(const T* __restrict row, std::int64_t width, Sum* __restrict sums) {
  constexpr int kBlock = 16;  // The compiler unrolls this many, which halves the time.
  for (; width >= kBlock; width -= kBlock, row += kBlock, sums += kBlock) {
    for (int k = 0; k < kBlock; ++k) sums[k] += row[k];
  }
  for (std::int64_t k = 0; k < width; ++k) sums[k] += row[k];
}

/// Whether most neighbours seem to share their slot, as sorted ids do.
bool has_long_runs(Slots slots) {
  const std::size_t samples = std::min<std::size_t>(slots.size() - 1, 32);
  std::size_t changes = 0;
  for (std::size_t i = 0; i < samples; ++i) changes += slots[i] != slots[i + 1] ? 1 : 0;
  return 6 * changes < samples;
}

/// Keeps the sum of a run in a register. In memory, each addition would wait for a store.
template <typename T, typename Sum>
void add_runs(const T* values, Slots slots, Sum* sums) {
  for (std::size_t i = 0; i < slots.size();) {
    const std::int32_t slot = slots[i];
    Sum sum = slot >= 0 ? sums[slot] : 0;
    for (; i < slots.size() && slots[i] == slot; ++i) sum += values[i];
    if (slot >= 0) sums[slot] = sum;
  }
}

template <typename T, typename Sum>
void add_rows(Matrix<const T> data, Slots slots, Sum* __restrict sums) {
  if (data.width == 1 && has_long_runs(slots)) return add_runs(data.data, slots, sums);
  with_width(data.width, [=](auto width) {
    const T* row = data.data;
#pragma GCC unroll 4
    for (const std::int32_t slot : slots) {
      if (slot >= 0) [[likely]]
        add_row(row, width, sums + slot * width);
      row += width;
    }
  });
}

template <typename T>
bool has_nan(const T* values, std::int64_t size) {
  // Two at a time, and in a form that the compiler turns into vectors.
  const std::int64_t half = (size + 1) / 2;
  std::int32_t found = 0;
  for (std::int64_t i = 0; i < half; ++i) {
    found |= std::isunordered(values[i], values[size - half + i]) ? -1 : 0;
  }
  return found != 0;
}

std::vector<std::int32_t> count_rows(Slots slots, std::int64_t count) {
  std::vector<std::int32_t> counts(count);
  for (const std::int32_t slot : slots) {
    if (slot >= 0) ++counts[slot];
  }
  return counts;
}

template <bool kIsMax, typename T>
void find_extremes(Matrix<const T> data, Slots slots, T* __restrict extremes,
                   std::int32_t* __restrict positions) {
  with_width(data.width, [&](auto width) {
    for (std::int32_t i = 0; i < data.rows; ++i) {
      if (slots[i] < 0) continue;
      const T* const row = data.data + i * width;
      T* const best = extremes + slots[i] * width;
      std::int32_t* const at = positions + slots[i] * width;
      for (std::int64_t k = 0; k < width; ++k) {
        const T value = row[k];
        const T extreme = best[k];
        const std::int32_t position = at[k];
        const bool is_within = kIsMax ? value <= extreme : value >= extreme;
        // NOLINTNEXTLINE(misc-redundant-expression): the first NaN stays.
        const bool replaces = (!is_within & (extreme == extreme)) | (position < 0);
        best[k] = replaces ? value : extreme;
        at[k] = replaces ? i : position;
      }
    }
  });
}

}  // namespace

bool has_standard_arithmetic() {
  const volatile float least = std::numeric_limits<float>::denorm_min();
  const volatile float tiny = 0x1p-30F;
  return least + least > 0 && 1 + tiny == 1 - tiny;
}

template <typename T>
bool Kernels<T>::sum(Input data, Slots slots, Output result) {
  std::fill_n(result.data, result.size(), 0);
  add_rows(data, slots, result.data);
  return !has_nan(result.data, result.size());
}

template <typename T>
bool Kernels<T>::precise_sum(Input data, Slots slots, Output result) {
  std::vector<double> sums(result.size());
  add_rows(data, slots, sums.data());
  std::ranges::transform(sums, result.data, [](double sum) { return static_cast<T>(sum); });
  return !has_nan(result.data, result.size());
}

template <typename T>
bool Kernels<T>::mean(Input data, Slots slots, T fill, Output result) {
  std::vector<double> sums(result.size());
  add_rows(data, slots, sums.data());
  if (has_nan(sums.data(), result.size())) return false;
  const std::vector<std::int32_t> counts = count_rows(slots, result.rows);
  with_width(result.width, [&](auto width) {
    for (std::int64_t slot = 0; slot < result.rows; ++slot) {
      T* const means = result.data + slot * width;
      if (counts[slot] == 0) {
        std::fill_n(means, std::int64_t{width}, fill);
      } else {
        divide(&sums[slot * width], width, counts[slot], means);
      }
    }
  });
  return true;
}

template <typename T>
void Kernels<T>::extreme(bool is_max, Input data, Slots slots, T fill, Output result,
                         std::int64_t* index) {
  // Positions as narrow as the values let the compiler use vectors.
  std::vector<std::int32_t> positions(result.size(), -1);
  std::fill_n(result.data, result.size(), fill);
  (is_max ? find_extremes<true, T> : find_extremes<false, T>)(data, slots, result.data,
                                                              positions.data());
  std::ranges::copy(positions, index);
}

template <typename T>
void Kernels<T>::sum_backward(Input grad, Slots slots, Output result) {
  with_width(grad.width, [=](auto width) {
    T* row = result.data;
#pragma GCC unroll 4
    for (const std::int32_t slot : slots) {
      if (slot >= 0) [[likely]] {
        std::memcpy(row, grad.data + slot * width, width * sizeof(T));
      } else {
        std::memset(row, 0, width * sizeof(T));
      }
      row += width;
    }
  });
}

template <typename T>
void Kernels<T>::mean_backward(Input grad, Slots slots, Output result) {
  const std::vector<std::int32_t> counts = count_rows(slots, grad.rows);
  const auto shares = std::make_unique_for_overwrite<T[]>(grad.size());
  with_width(grad.width, [&](auto width) {
    for (std::int64_t slot = 0; slot < grad.rows; ++slot) {
      divide(grad.data + slot * width, width, std::max(counts[slot], 1), &shares[slot * width]);
    }
  });
  sum_backward({shares.get(), grad.rows, grad.width}, slots, result);
}

template <typename T>
void Kernels<T>::extreme_backward(Input grad, const std::int64_t* index, Output result) {
  std::fill_n(result.data, result.size(), 0);
  for (std::int64_t slot = 0; slot < grad.rows; ++slot, index += grad.width) {
    for (std::int64_t k = 0; k < grad.width; ++k) {
      const std::int64_t row = index[k];
      if (row >= 0 && row < result.rows) result.row(row)[k] = grad.row(slot)[k];
    }
  }
}

template struct Kernels<float>;
template struct Kernels<double>;

}  // namespace segbin::python::small
