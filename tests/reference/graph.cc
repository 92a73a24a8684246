#include "reference/graph.h"

#include <cmath>
#include <functional>

namespace segbin::test {
namespace {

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
                        Reduce reduce) {
  const DType dtype = x.dtype();
  const Dims shape = with_first(x.shape(), graph.targets);
  std::vector<Number> result(element_count(shape));
  std::vector<Number> index(result.size(), -1);
  for_each_element(graph, x, [&](auto edge, auto from, auto to, auto column) {
    Number message = x[from];
    if (weight) {
      const Number factor = (*weight)[weight_cell(weight->shape(), x, edge.position, column)];
      message = computed_for(dtype, message, std::multiplies(), factor);
    }
    if (!is_extreme(reduce)) {
      result[to] = computed_for(dtype, result[to], std::plus(), message);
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
    if (reduce == Reduce::kMean)
      result[cell] = computed_for(dtype, result[cell], std::divides(), count);
    if (count == 0) result[cell] = 0;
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
      factor = computed_for(dtype, factor, std::divides(), counts[edge.target]);
    }
    const Number share = computed_for(dtype, grad[to], std::multiplies(), factor);
    result[from] = computed_for(dtype, result[from], std::plus(), share);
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

}  // namespace segbin::test
