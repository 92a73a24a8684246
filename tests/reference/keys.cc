#include "reference/keys.h"

#include <algorithm>
#include <map>
#include <span>

namespace segbin::test {

Array bins_of(const Array& values, const Array& edges) {
  const bool is_exact = !is_float(values.dtype()) && !is_float(edges.dtype());
  const auto compared = [&](Number n) -> Number { return is_exact ? n : static_cast<double>(n); };
  std::vector<Number> lower_edges;
  for (std::int64_t k = 0; k + 1 < edges.size(); ++k) lower_edges.push_back(compared(edges[k]));
  const Number last = compared(edges[edges.size() - 1]);
  Array ids(kInt64, values.shape(), -1);
  for (std::int64_t i = 0; i < values.size(); ++i) {
    const Number value = compared(values[i]);
    if (value <= last)
      ids.set(i, std::ranges::upper_bound(lower_edges, value) - lower_edges.begin() - 1);
  }
  return ids;
}

Array grid_ids_of(const Array& sample, const std::vector<Array>& edges) {
  Array ids(kInt64, Dims(std::span(sample.shape().begin() + 1, sample.shape().end())));
  for (std::int64_t d = 0; d < std::ssize(edges); ++d) {
    const Array bins = bins_of(sample.rows(d, d + 1), edges[d]);
    for (std::int64_t i = 0; i < ids.size(); ++i) {
      ids.set(i, ids[i] < 0 || bins[i] < 0 ? -1 : ids[i] * (edges[d].size() - 1) + bins[i]);
    }
  }
  return ids;
}

std::pair<Array, Array> factorized(const Array& keys, bool sort) {
  const std::int64_t rows = keys.shape()[0];
  const std::int64_t columns = element_count(keys.shape(), 1);
  const auto key_at = [&](std::int64_t row) {
    std::vector<Number> key(columns);
    for (std::int64_t k = 0; k < columns; ++k) key[k] = keys[row * columns + k];
    return key;
  };
  std::map<std::vector<Number>, std::int64_t> numbers;
  for (std::int64_t row = 0; row < rows; ++row) numbers.emplace(key_at(row), numbers.size());

  Array uniques(keys.dtype(), with_first(keys.shape(), std::ssize(numbers)));
  for (std::int64_t rank = 0; auto& [key, id] : numbers) {
    if (sort) id = rank++;
    for (std::int64_t k = 0; k < columns; ++k) uniques.set(id * columns + k, key[k]);
  }
  Array ids(kInt64, {rows});
  for (std::int64_t row = 0; row < rows; ++row) ids.set(row, numbers.at(key_at(row)));
  return {ids, uniques};
}

}  // namespace segbin::test
