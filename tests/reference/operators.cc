#include "reference/operators.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <vector>

#include "reference/membership.h"
#include "reference/true_sum.h"

namespace segbin::test {
namespace {

constexpr Number kFloat32Roundoff = 0x1p-24L;
constexpr Number kFloat64Roundoff = 0x1p-53L;

// A sum with far less error than float64's, and exact for integers.
struct Sum {
  void add(Number term) {
    value += term;
    magnitude += std::abs(term);
    ++terms;
  }

  Number value = 0;
  Number magnitude = 0;
  std::int64_t terms = 0;
};

std::vector<Sum> sums_from(const Array& start) {
  std::vector<Sum> sums(start.size());
  for (std::int64_t i = 0; i < std::ssize(sums); ++i) sums[i] = {start[i], std::abs(start[i]), 1};
  return sums;
}

// Allows what adding each sum's terms in any order, with this roundoff, can give.
Expected rounded(const std::vector<Sum>& sums, const Array& like, Number roundoff) {
  Expected expected(like);
  for (std::int64_t i = 0; i < std::ssize(sums); ++i) {
    expected.set(i, sums[i].value, (sums[i].terms - 1) * roundoff * sums[i].magnitude);
    if (roundoff > 0 && sums[i].magnitude == 0) expected.high.set(i, 0);  // Each part starts at +0.
  }
  return expected;
}

bool is_kept(const std::optional<Array>& mask, std::int64_t index) {
  return !mask || (*mask)[index] != 0;
}

std::int64_t bins_of(const Bincount& op) {
  if (op.length) return *op.length;
  if (op.out) return op.out->shape().back();
  Number bins = op.minlength;
  for (std::int64_t i = 0; i < op.x.size(); ++i) {
    if (is_kept(op.mask, i)) bins = std::max(bins, op.x[i] + 1);
  }
  return static_cast<std::int64_t>(bins);
}

}  // namespace

void Expected::set(std::int64_t index, Number value, Number tolerance) {
  const bool exact = tolerance == 0 || !std::isfinite(value);
  low.set(index, exact ? value : value - tolerance);
  high.set(index, exact ? value : value + tolerance);
}

Expected reference(const SegmentSum& op) {
  const DType dtype = op.out ? op.out->dtype() : op.dtype.value_or(op.data.dtype());
  const bool precise = op.precise && is_float(dtype);
  const Membership membership(op.data.shape(), op.ids, op.segments, op.axis);
  const Array start = op.accumulate ? *op.out : Array(dtype, membership.result_shape);

  std::vector<Sum> sums = sums_from(start);
  for (const auto& [element, cell, position] : membership.members) {
    if (precise) {
      sums[cell].add(op.data[element]);
    } else {
      sums[cell].value = computed_for(dtype, sums[cell].value, std::plus(), op.data[element]);
    }
  }
  return rounded(sums, start, precise ? kFloat64Roundoff : 0);
}

Expected reference(const Bincount& op) {
  const bool float_weights = op.weights && is_float(op.weights->dtype());
  const DType dtype = op.dtype.value_or(float_weights ? op.weights->dtype() : kInt64);
  const Membership membership(op.x.shape(), op.x, bins_of(op), op.axis, SegmentAxis::kLast);
  const Array start =
      op.accumulate ? *op.out : Array(op.out ? op.out->dtype() : dtype, membership.result_shape);

  if (op.exact && float_weights) {
    std::vector<std::vector<Number>> terms(start.size());
    for (const auto& [element, cell, position] : membership.members) {
      if (is_kept(op.mask, element)) terms[cell].push_back((*op.weights)[element]);
    }
    Array totals = start;
    for (std::int64_t cell = 0; cell < start.size(); ++cell) {
      if (terms[cell].empty()) continue;
      terms[cell].push_back(start[cell]);
      totals.set(cell, true_sum(terms[cell]));
    }
    return Expected(totals);
  }

  std::vector<Sum> sums = sums_from(start);
  for (const auto& [element, cell, position] : membership.members) {
    if (is_kept(op.mask, element)) sums[cell].add(op.weights ? (*op.weights)[element] : 1);
  }
  return rounded(sums, start, float_weights ? kFloat64Roundoff : 0);
}

Expected reference(const DenseBincount& op) {
  const bool weighted = op.weights && op.weights->size() > 0 && !op.binary_output;
  const Array zeros(kFloat32, with_last(op.input.shape(), op.size));

  std::vector<Sum> sums = sums_from(zeros);
  for (std::int64_t i = 0, size = op.input.size(); i < size; ++i) {
    std::int64_t row = i / op.input.shape().back();
    auto bin = static_cast<std::int64_t>(op.input[i]);
    if (bin < 0) {
      row -= 1;
      bin += op.size;
    }
    if (row < 0 || bin < 0 || bin >= op.size) continue;
    Sum& sum = sums[row * op.size + bin];
    if (op.binary_output) {
      sum.value = 1;
    } else {
      sum.add(weighted ? (*op.weights)[i] : 1);
    }
  }
  return rounded(sums, zeros, weighted ? kFloat64Roundoff : 0);
}

Expected reference(const ConfusionMatrix& op) {
  Array counts = op.accumulate ? *op.out : Array(kInt64, {op.classes, op.classes});
  for (std::int64_t i = 0, size = op.target.size(); i < size; ++i) {
    if (op.ignore && op.target[i] == *op.ignore) continue;
    const auto is_class = [&](Number id) { return id >= 0 && id < op.classes; };
    if (!is_class(op.target[i]) || !is_class(op.prediction[i])) continue;
    const auto cell = static_cast<std::int64_t>(op.target[i] * op.classes + op.prediction[i]);
    counts.set(cell, counts[cell] + 1);
  }
  return Expected(counts);
}

Expected reference(const ByteHistogram& op) {
  Array counts = op.accumulate ? *op.out : Array(kInt64, {256});
  for (std::int64_t i = 0, size = op.data.size(); i < size; ++i) {
    const auto bin = static_cast<std::int64_t>(op.data[i]);
    if (is_kept(op.mask, i)) counts.set(bin, counts[bin] + 1);
  }
  return Expected(counts);
}

Expected reference(const ExpSegsum& op) {
  // Holding every element to float32's mean threshold implies CANN's precision standard. Rounding
  // such a value once puts a 16-bit result within one unit in the last place.
  const bool wide = op.x.dtype() == kFloat64;
  const Number relative_error = wide ? 1e-12L : 0x1p-13L;
  const Number smallest_normal =
      wide ? std::numeric_limits<double>::min() : std::numeric_limits<float>::min();
  const std::int64_t n = op.x.shape().back();
  Dims shape = op.x.shape();
  shape.push_back(n);

  Expected expected(Array(op.x.dtype(), shape));
  for (std::int64_t first = 0; first < op.x.size(); first += n) {
    for (std::int64_t j = 0; j < n; ++j) {
      expected.set((first + j) * n + j, 1, 0);
      Number sum = 0;
      for (std::int64_t i = j + 1; i < n; ++i) {
        sum += op.x[first + i];
        const std::int64_t index = (first + i) * n + j;
        const Number y = std::exp(sum);
        expected.set(index, y, y * relative_error);
        if (y * (1 - relative_error) < smallest_normal) expected.low.set(index, 0);
      }
    }
  }
  return expected;
}

Expected reference(const ExpSegsumBackward& op) {
  const Number roundoff = op.y.dtype() == kFloat64 ? kFloat64Roundoff : kFloat32Roundoff;
  const std::int64_t n = op.y.shape().back();
  Dims shape;
  for (int axis = 0; axis + 1 < op.y.shape().size(); ++axis) shape.push_back(op.y.shape()[axis]);

  Expected expected(Array(op.y.dtype(), shape));
  for (std::int64_t first = 0; first < expected.low.size(); first += n) {
    std::vector<Sum> dx(n);
    for (std::int64_t i = 0; i < n; ++i) {
      Sum left_of_k;
      for (std::int64_t k = 1; k <= i; ++k) {
        const std::int64_t index = (first + i) * n + k - 1;
        left_of_k.add(op.grad[index] * op.y[index]);
        dx[k].value += left_of_k.value;
        dx[k].magnitude += left_of_k.magnitude;
      }
    }
    // Each term is rounded as a product, and then in at most n additions down and across.
    for (std::int64_t k = 0; k < n; ++k) {
      expected.set(first + k, dx[k].value, (n + 1) * roundoff * dx[k].magnitude);
    }
  }
  return expected;
}

}  // namespace segbin::test
