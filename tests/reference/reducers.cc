#include "reference/reducers.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <stdexcept>

namespace segbin::test {
namespace {

std::vector<DType> the_same(DType data) { return {data}; }

std::vector<DType> only_int64(DType /*data*/) { return {kInt64}; }

std::vector<DType> the_same_or_wider(DType data) {
  std::vector<DType> dtypes{data};
  for (const DType wider : kDataTypes) {
    if (is_float(wider) == is_float(data) && size_of(wider) > size_of(data)) {
      dtypes.push_back(wider);
    }
  }
  return dtypes;
}

std::vector<DType> any_float(DType data) {
  return {is_float(data) ? data : kFloat64, kFloat16, kBFloat16, kFloat32, kFloat64};
}

/// Combines the terms in index order and in the accumulator's type; if precise, a part at a time.
template <typename Operation>
Number fold(const Cell& cell, Number identity, Operation operation) {
  const DType accumulator = cell.precise && is_float(cell.dtype) ? kFloat64 : cell.dtype;
  std::vector<Number> parts{cell.start.value_or(identity)};
  for (const Term& term : cell.terms) {
    if (cell.precise) parts.resize(term.part + 1, identity);
    parts.back() = computed_for(accumulator, parts.back(), operation, term.value);
  }
  for (std::size_t part = 1; part < parts.size(); ++part) {
    parts[0] = computed_for(accumulator, parts[0], operation, parts[part]);
  }
  return parts[0];
}

Number sum(const Cell& cell) { return fold(cell, 0, std::plus()); }

Number product(const Cell& cell) { return fold(cell, 1, std::multiplies()); }

Number count(const Cell& cell) { return cell.terms.size(); }

Number mean(const Cell& cell) {
  if (cell.terms.empty()) return kNaN;
  const Number total = sum({cell.terms, kFloat64, true, std::nullopt});
  return computed_for(kFloat64, total, std::divides(), count(cell));
}

/// The first NaN, or else the first term that none is `Beyond`.
template <typename Beyond>
Term extreme(const Cell& cell) {
  Term best{is_float(cell.dtype) ? kNaN : 0, -1, 0};
  for (const Term& term : cell.terms) {
    if (std::isnan(term.value)) return term;
    if (best.position < 0 || Beyond()(term.value, best.value)) best = term;
  }
  return best;
}

template <typename Beyond>
Number extreme_value(const Cell& cell) {
  return extreme<Beyond>(cell).value;
}

template <typename Beyond>
Number extreme_position(const Cell& cell) {
  return extreme<Beyond>(cell).position;
}

// A new reducer needs a row here, and nothing else in the C++ tests.
constexpr ReducerReference kReducers[] = {
    {Reduce::kSum, "sum", the_same_or_wider, sum, true},
    {Reduce::kMean, "mean", any_float, mean},
    {Reduce::kMax, "max", the_same, extreme_value<std::greater<>>},
    {Reduce::kMin, "min", the_same, extreme_value<std::less<>>},
    {Reduce::kCount, "count", only_int64, count},
    {Reduce::kArgMax, "argmax", only_int64, extreme_position<std::greater<>>, false, 16},
    {Reduce::kArgMin, "argmin", only_int64, extreme_position<std::less<>>, false, 16},
    {Reduce::kProd, "prod", the_same_or_wider, product, true},
};

/// The part of each position, as docs/numerics.md gives it.
std::vector<std::int64_t> parts_of(const Membership& membership) {
  const std::int64_t rows = membership.rows;
  const std::int64_t size = element_count(membership.data_shape);
  std::int64_t count = 64;
  while (count > 1 &&
         (size > 32 * rows || count * 16 * membership.segments > rows || count * 32768 > size)) {
    count /= 2;
  }
  std::vector<std::int64_t> parts;
  for (std::int64_t part = 0; part < count; ++part) {
    parts.insert(parts.end(), rows / count + (part < rows % count), part);
  }
  return parts;
}

}  // namespace

std::span<const ReducerReference> reducer_references() { return kReducers; }

const ReducerReference& reference_of(Reduce reduce) {
  for (const ReducerReference& reference : kReducers) {
    if (reference.reduce == reduce) return reference;
  }
  throw std::logic_error("tests/reference/reducers.cc lacks a reducer");
}

Array reduced(const Membership& membership, const Array& data, const Reduction& reduction) {
  const ReducerReference& reference = reference_of(reduction.reduce);
  const auto& [reduce, fill, dtype, precise, start] = reduction;
  Array result(start ? start->dtype() : dtype.value_or(reference.result_dtypes(data.dtype())[0]),
               membership.result_shape);

  const std::vector<std::int64_t> parts = parts_of(membership);
  std::vector<Cell> cells(result.size(), {{}, result.dtype(), precise, std::nullopt});
  for (const auto& [element, cell, position] : membership.members) {
    cells[cell].terms.push_back({data[element], position, parts[position]});
  }
  for (std::int64_t i = 0; i < result.size(); ++i) {
    if (start) cells[i].start = (*start)[i];
    const auto as_number = [](auto number) { return static_cast<Number>(number); };
    const bool is_filled = fill && cells[i].terms.empty();
    result.set(i, is_filled ? std::visit(as_number, *fill) : reference.value(cells[i]));
  }
  return result;
}

}  // namespace segbin::test
