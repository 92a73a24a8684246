#include "reference/segments.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>

namespace segbin::test {

Array reduce_gradient(const Membership& membership, const Array& grad, Reduce reduce,
                      const Array& index) {
  const std::vector<std::int64_t> counts = membership.counts();
  Array result(grad.dtype(), membership.data_shape);
  for (const auto& [element, cell, position] : membership.members) {
    if (is_extreme(reduce) && index[cell] != position) continue;
    const std::int64_t shares = reduce == Reduce::kMean ? counts[cell] : 1;
    result.set(element, computed_for(grad.dtype(), grad[cell], std::divides(), shares));
  }
  return result;
}

Expected softmax(const Membership& membership, const Array& data) {
  const std::vector<std::int64_t> counts = membership.counts();
  std::vector<Number> peaks(counts.size(), std::numeric_limits<Number>::lowest());
  std::vector<Number> totals(counts.size());
  for (const auto& [element, cell, position] : membership.members) {
    peaks[cell] = std::max(peaks[cell], data[element]);
  }
  for (const auto& [element, cell, position] : membership.members) {
    totals[cell] += std::exp(data[element] - peaks[cell]);
  }
  const bool is_double = data.dtype() == kFloat64;
  Expected expected(Array(data.dtype(), data.shape()));
  for (const auto& [element, cell, position] : membership.members) {
    if (totals[cell] == 0 || (data[element] == -kInf && !std::isnan(totals[cell]))) continue;
    const Number value = std::exp(data[element] - peaks[cell]) / totals[cell];
    // Rounding the difference costs as much as it is large, a float64 total as much as it is long,
    // and subnormal terms are flushed.
    const Number roundings = 8 + peaks[cell] - data[element] + (is_double ? counts[cell] : 0);
    const Number flushed = is_double ? 0x1p-1022L : 0x1p-126L;
    expected.set(element, value, value * roundings * epsilon(data.dtype()) + flushed);
  }
  return expected;
}

Expected softmax_gradient(const Membership& membership, const Array& grad, const Array& y) {
  const std::vector<std::int64_t> counts = membership.counts();
  std::vector<Number> totals(counts.size());
  std::vector<Number> magnitudes(counts.size());
  for (const auto& [element, cell, position] : membership.members) {
    totals[cell] += grad[element] * y[element];
    magnitudes[cell] += std::abs(grad[element] * y[element]);
  }
  Expected expected(Array(y.dtype(), y.shape()));
  for (const auto& [element, cell, position] : membership.members) {
    const Number roundings = 3 + (y.dtype() == kFloat64 ? counts[cell] : 0);
    const Number scale = std::abs(y[element]) * (std::abs(grad[element]) + magnitudes[cell]);
    expected.set(element, y[element] * (grad[element] - totals[cell]),
                 roundings * epsilon(y.dtype()) * scale);
  }
  return expected;
}

}  // namespace segbin::test
