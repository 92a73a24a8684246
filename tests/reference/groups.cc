#include "reference/groups.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>

namespace segbin::test {
namespace {

/// One operation as the library promises it: in float32, unless the data is float64.
template <typename Operation>
Number rounded(DType dtype, Number a, Operation operation, Number b) {
  if (dtype == kFloat64) return operation(static_cast<double>(a), static_cast<double>(b));
  return operation(static_cast<float>(a), static_cast<float>(b));
}

Number epsilon(DType dtype) { return dtype == kFloat64 ? 0x1p-52L : 0x1p-23L; }

bool is_extreme(Reduce reduce) { return reduce == Reduce::kMax || reduce == Reduce::kMin; }

std::vector<std::int64_t> degrees(const EdgeList& graph) {
  std::vector<std::int64_t> counts(graph.targets);
  for (const EdgeList::Edge& edge : graph.edges) ++counts[edge.target];
  return counts;
}

/// `visit(edge, cell in the sources' rows, cell in the targets' rows, column)`, in edge order.
template <typename Visit>
void for_each_element(const EdgeList& graph, const Array& rows, const Visit& visit) {
  const std::int64_t width = element_count(rows.shape(), 1);
  for (const EdgeList::Edge& edge : graph.edges) {
    for (std::int64_t column = 0; column < width; ++column) {
      visit(edge, edge.source * width + column, edge.target * width + column, column);
    }
  }
}

std::int64_t weight_cell(const Dims& weight, const Array& rows, std::int64_t edge,
                         std::int64_t column) {
  return weight.size() == 1 ? edge : edge * weight[1] + column / element_count(rows.shape(), 2);
}

Array to_array(const std::vector<Number>& values, DType dtype, const Dims& shape) {
  return Array::of(dtype, values).reshaped(shape);
}

}  // namespace

EdgeList EdgeList::of_segments(const Array& ids, std::int64_t segments) {
  EdgeList list{{}, ids.size(), segments};
  for (std::int64_t row = 0; row < ids.size(); ++row) {
    if (ids[row] < 0 || ids[row] >= segments) continue;
    list.edges.push_back({row, row, static_cast<std::int64_t>(ids[row])});
  }
  return list;
}

EdgeList EdgeList::of_graph(const Array& edge_index, std::int64_t sources, std::int64_t targets) {
  EdgeList list{{}, sources, targets};
  const std::int64_t count = edge_index.shape()[1];
  for (std::int64_t e = 0; e < count; ++e) {
    list.edges.push_back({e, static_cast<std::int64_t>(edge_index[e]),
                          static_cast<std::int64_t>(edge_index[count + e])});
  }
  return list;
}

Reduced reduce_messages(const EdgeList& graph, const Array& x, const std::optional<Array>& weight,
                        Reduce reduce, Number fill) {
  const DType dtype = x.dtype();
  const Dims shape = with_first(x.shape(), graph.targets);
  std::vector<Number> result(element_count(shape));
  std::vector<Number> index(result.size(), -1);
  for_each_element(graph, x, [&](auto edge, auto from, auto to, auto column) {
    Number message = x[from];
    if (weight) {
      const Number factor = (*weight)[weight_cell(weight->shape(), x, edge.position, column)];
      message = rounded(dtype, message, std::multiplies(), factor);
    }
    if (!is_extreme(reduce)) {
      result[to] = rounded(dtype, result[to], std::plus(), message);
      return;
    }
    const bool is_beyond = reduce == Reduce::kMax ? message > result[to] : message < result[to];
    if (index[to] < 0 || is_beyond || (std::isnan(message) && !std::isnan(result[to]))) {
      result[to] = message;
      index[to] = edge.position;
    }
  });
  const std::vector<std::int64_t> counts = degrees(graph);
  for (std::size_t cell = 0; cell < result.size(); ++cell) {
    const std::int64_t count = counts[cell / element_count(shape, 1)];
    if (reduce == Reduce::kMean) result[cell] = rounded(dtype, result[cell], std::divides(), count);
    if (count == 0) result[cell] = fill;
  }
  return {to_array(result, dtype, shape), to_array(index, kInt64, shape)};
}

Array gradient_for_rows(const EdgeList& graph, const Array& grad,
                        const std::optional<Array>& weight, Reduce reduce, const Array& index) {
  const DType dtype = grad.dtype();
  const Dims shape = with_first(grad.shape(), graph.sources);
  const std::vector<std::int64_t> counts = degrees(graph);
  std::vector<Number> result(element_count(shape));
  for_each_element(graph, grad, [&](auto edge, auto from, auto to, auto column) {
    if (is_extreme(reduce) && index[to] != edge.position) return;
    Number factor =
        weight ? (*weight)[weight_cell(weight->shape(), grad, edge.position, column)] : 1;
    if (reduce == Reduce::kMean) {
      factor = rounded(dtype, factor, std::divides(), counts[edge.target]);
    }
    const Number share = rounded(dtype, grad[to], std::multiplies(), factor);
    result[from] = rounded(dtype, result[from], std::plus(), share);
  });
  return to_array(result, dtype, shape);
}

Expected gradient_for_weights(const EdgeList& graph, const Array& grad, const Array& x,
                              const Dims& shape, Reduce reduce, const Array& index) {
  const std::vector<std::int64_t> counts = degrees(graph);
  std::vector<Number> sums(element_count(shape));
  std::vector<Number> magnitudes(sums.size());
  for_each_element(graph, x, [&](auto edge, auto from, auto to, auto column) {
    if (is_extreme(reduce) && index[to] != edge.position) return;
    const Number term = grad[to] * x[from] / (reduce == Reduce::kMean ? counts[edge.target] : 1);
    sums[weight_cell(shape, x, edge.position, column)] += term;
    magnitudes[weight_cell(shape, x, edge.position, column)] += std::abs(term);
  });
  // The classic bound for a dot product taken in any order.
  const Number roundings = element_count(x.shape(), shape.size()) + 2;
  Expected expected(Array(x.dtype(), shape));
  for (std::size_t i = 0; i < sums.size(); ++i) {
    expected.set(i, sums[i], roundings * epsilon(x.dtype()) / 2 * magnitudes[i]);
  }
  return expected;
}

Array spread_over_rows(const EdgeList& segments, const Array& grad, Reduce reduce,
                       const Array& index) {
  const std::vector<std::int64_t> counts = degrees(segments);
  Array result(grad.dtype(), with_first(grad.shape(), segments.sources));
  for_each_element(segments, grad, [&](auto edge, auto from, auto to, auto /*column*/) {
    if (is_extreme(reduce) && index[to] != edge.position) return;
    const std::int64_t shares = reduce == Reduce::kMean ? counts[edge.target] : 1;
    result.set(from, rounded(grad.dtype(), grad[to], std::divides(), shares));
  });
  return result;
}

Expected softmax(const EdgeList& segments, const Array& data) {
  const std::int64_t cells = segments.targets * element_count(data.shape(), 1);
  std::vector<Number> peaks(cells, std::numeric_limits<Number>::lowest());
  std::vector<Number> totals(cells);
  for_each_element(segments, data, [&](auto /*edge*/, auto from, auto to, auto /*column*/) {
    peaks[to] = std::max(peaks[to], data[from]);
  });
  for_each_element(segments, data, [&](auto /*edge*/, auto from, auto to, auto /*column*/) {
    totals[to] += std::exp(data[from] - peaks[to]);
  });
  const std::vector<std::int64_t> counts = degrees(segments);
  const bool is_double = data.dtype() == kFloat64;
  Expected expected(Array(data.dtype(), data.shape()));
  for_each_element(segments, data, [&](auto edge, auto from, auto to, auto /*column*/) {
    if (totals[to] == 0 || (data[from] == -kInf && !std::isnan(totals[to]))) return;
    const Number value = std::exp(data[from] - peaks[to]) / totals[to];
    // Rounding the difference costs as much as it is large, a float64 total as much as it is long,
    // and subnormal terms are flushed.
    const Number roundings = 8 + peaks[to] - data[from] + (is_double ? counts[edge.target] : 0);
    const Number flushed = is_double ? 0x1p-1022L : 0x1p-126L;
    expected.set(from, value, value * roundings * epsilon(data.dtype()) + flushed);
  });
  return expected;
}

Expected softmax_gradient(const EdgeList& segments, const Array& grad, const Array& y) {
  std::vector<Number> totals(segments.targets * element_count(y.shape(), 1));
  std::vector<Number> magnitudes(totals.size());
  for_each_element(segments, y, [&](auto /*edge*/, auto from, auto to, auto /*column*/) {
    totals[to] += grad[from] * y[from];
    magnitudes[to] += std::abs(grad[from] * y[from]);
  });
  const std::vector<std::int64_t> counts = degrees(segments);
  Expected expected(Array(y.dtype(), y.shape()));
  for_each_element(segments, y, [&](auto edge, auto from, auto to, auto /*column*/) {
    const Number roundings = 3 + (y.dtype() == kFloat64 ? counts[edge.target] : 0);
    const Number scale = std::abs(y[from]) * (std::abs(grad[from]) + magnitudes[to]);
    expected.set(from, y[from] * (grad[from] - totals[to]), roundings * epsilon(y.dtype()) * scale);
  });
  return expected;
}

}  // namespace segbin::test
