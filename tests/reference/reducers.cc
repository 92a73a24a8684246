#include "reference/reducers.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <stdexcept>

#include "reference/true_sum.h"

namespace segbin::test {
namespace {

std::vector<DType> the_same(DType data) { return {data}; }

std::vector<DType> only_int64(DType /*data*/) { return {kInt64}; }

std::vector<DType> only_bool(DType /*data*/) { return {kBool}; }

std::vector<DType> the_same_or_wider(DType data) {
  const bool stays = data == kUInt64 || std::ranges::count(kDataTypes, data) > 0;
  std::vector<DType> dtypes{stays ? data : kInt64};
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

Term end_of(const Cell& cell, bool is_first) {
  if (cell.terms.empty()) return {is_float(cell.dtype) ? kNaN : 0, -1, 0};
  return is_first ? cell.terms.front() : cell.terms.back();
}

Number first(const Cell& cell) { return end_of(cell, true).value; }

Number last(const Cell& cell) { return end_of(cell, false).value; }

bool is_true(const Term& term) { return term.value != 0; }

Number any(const Cell& cell) { return std::ranges::any_of(cell.terms, is_true); }

Number all(const Cell& cell) { return std::ranges::all_of(cell.terms, is_true); }

/// The values, rounded to float64.
std::vector<Number> reals(const Cell& cell) {
  std::vector<Number> values;
  for (const Term& term : cell.terms) values.push_back(static_cast<double>(term.value));
  return values;
}

Number variance(const Cell& cell) {
  if (count(cell) <= cell.ddof) return kNaN;
  const std::vector<Number> values = reals(cell);
  Number total = 0;
  for (const Number value : values) total += value - values[0];
  Number squares = 0;
  for (const Number value : values) {
    const Number distance = value - values[0] - total / count(cell);
    squares += distance * distance;
  }
  return squares / (count(cell) - cell.ddof);
}

Number deviation(const Cell& cell) { return std::sqrt(variance(cell)); }

template <Number (*kValue)(const Cell&)>
Number relative_tolerance(const Cell& cell) {
  return (count(cell) + 8) * epsilon(kFloat64) * kValue(cell);
}

Number log_sum_exp(const Cell& cell) {
  if (cell.terms.empty()) return -kInf;
  const Number most = static_cast<double>(extreme<std::greater<>>(cell).value);
  if (!std::isfinite(most)) return most;
  Number total = 0;
  for (const Number value : reals(cell)) total += std::exp(value - most);
  return most + std::log(total);
}

Number log_sum_exp_tolerance(const Cell& cell) {
  return (count(cell) + 8 + std::abs(log_sum_exp(cell))) * epsilon(kFloat64);
}

/// The elements that a quantile lies between, and how far along.
std::array<Number, 3> neighbours(const Cell& cell) {
  std::vector<Number> values = reals(cell);
  const auto is_nan = [](Number value) { return std::isnan(value); };
  if (values.empty() || std::ranges::any_of(values, is_nan)) return {kNaN, kNaN, 0};
  std::ranges::sort(values, {},
                    [](Number value) { return std::pair(value, !std::signbit(value)); });
  const double place = cell.q * static_cast<double>(values.size() - 1);
  return {values[static_cast<std::size_t>(std::floor(place))],
          values[static_cast<std::size_t>(std::ceil(place))], place - std::floor(place)};
}

Number quantile(const Cell& cell) {
  const auto [lower, upper, share] = neighbours(cell);
  return lower == upper ? lower : lower * (1 - share) + upper * share;
}

Number quantile_tolerance(const Cell& cell) {
  const auto [lower, upper, share] = neighbours(cell);
  return lower == upper ? 0 : 2 * epsilon(kFloat64) * (std::abs(lower) + std::abs(upper));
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
    {Reduce::kFirst, "first", the_same, first, false, 16},
    {Reduce::kLast, "last", the_same, last, false, 16},
    {Reduce::kAny, "any", only_bool, any},
    {Reduce::kAll, "all", only_bool, all},
    {Reduce::kVar, "var", any_float, variance, false, 32, relative_tolerance<variance>},
    {Reduce::kStd, "std", any_float, deviation, false, 32, relative_tolerance<deviation>},
    {Reduce::kLogSumExp, "logsumexp", any_float, log_sum_exp, false, 16, log_sum_exp_tolerance},
    {Reduce::kMedian, "median", any_float, quantile, false, 0, quantile_tolerance},
    {Reduce::kQuantile, "quantile", any_float, quantile, false, 0, quantile_tolerance},
};

/// The part of each position, as docs/reference/numerics.md gives it.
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

/// Whether the element of `flags` that is broadcast to this one of the data is nonzero.
bool is_set(const Array& flags, const Dims& shape, std::int64_t element) {
  std::int64_t index = 0;
  for (int axis = 0; axis < shape.size(); ++axis) {
    const std::int64_t size = flags.shape()[axis];
    index = index * size + element / element_count(shape, axis + 1) % shape[axis] % size;
  }
  return flags[index] != 0;
}

std::vector<Cell> cells_of(const Membership& membership, const Array& data,
                           const Reduction& reduction, DType dtype) {
  const std::vector<std::int64_t> parts = parts_of(membership);
  const double q = reduction.reduce == Reduce::kMedian ? 0.5 : reduction.q;
  std::vector<Cell> cells(element_count(membership.result_shape),
                          {{}, dtype, reduction.precise, std::nullopt, reduction.ddof, q});
  for (const auto& [element, cell, position] : membership.members) {
    if (reduction.skip_nan && std::isnan(data[element])) continue;
    if (reduction.mask && !is_set(*reduction.mask, data.shape(), element)) continue;
    if (reduction.missing && is_set(*reduction.missing, data.shape(), element)) continue;
    cells[cell].terms.push_back({data[element], position, parts[position]});
  }
  return cells;
}

void set_exactly(Expected& result, std::int64_t index, const Cell& cell, bool is_mean) {
  std::vector<Number> terms{cell.start.value_or(0)};
  for (const Term& term : cell.terms) terms.push_back(term.value);
  Number value = true_sum(terms) / (is_mean ? cell.terms.size() : 1);
  if (value == 0 && terms[0] == 0) value = terms[0];
  // A mean may be rounded the other way, but only where it is nearly a tie.
  const Number slack =
      std::abs(value) * (cell.dtype == kFloat64 ? 0x1p-58L : 0x1p-52L) + 0x1p-1075L;
  result.set(index, value, is_mean && std::isfinite(value) && value != 0 ? slack : 0);
}

}  // namespace

std::span<const ReducerReference> reducer_references() { return kReducers; }

const ReducerReference& reference_of(Reduce reduce) {
  for (const ReducerReference& reference : kReducers) {
    if (reference.reduce == reduce) return reference;
  }
  throw std::logic_error("tests/reference/reducers.cc lacks a reducer");
}

SegmentReduceOptions options_of(const Reduction& reduction) {
  return {.reduce = reduction.reduce,
          .fill = reduction.fill,
          .dtype = reduction.dtype,
          .precise = reduction.precise,
          .accumulate = reduction.start.has_value(),
          .skip_nan = reduction.skip_nan,
          .ddof = reduction.ddof,
          .q = reduction.reduce == Reduce::kQuantile ? Fractions(reduction.q) : Fractions(),
          .exact = reduction.exact};
}

Expected reduced(const Membership& membership, const Array& data, const Reduction& reduction) {
  const ReducerReference& reference = reference_of(reduction.reduce);
  const std::optional<Array>& start = reduction.start;
  const DType dtype =
      start ? start->dtype() : reduction.dtype.value_or(reference.result_dtypes(data.dtype())[0]);
  Expected result(Array(dtype, membership.result_shape));
  std::vector<Cell> cells = cells_of(membership, data, reduction, dtype);
  for (std::int64_t i = 0; i < std::ssize(cells); ++i) {
    Cell& cell = cells[i];
    if (start) cell.start = (*start)[i];
    if (reduction.fill && cell.terms.empty()) {
      result.set(i, std::visit([](auto fill) { return Number(fill); }, *reduction.fill), 0);
    } else if (reduction.exact && is_float(dtype)) {
      set_exactly(result, i, cell, reduction.reduce == Reduce::kMean);
    } else {
      result.set(i, reference.value(cell), reference.tolerance ? reference.tolerance(cell) : 0);
    }
  }
  return result;
}

Array positions_of(const Membership& membership, const Array& data, const Reduction& reduction) {
  Array positions(kInt64, membership.result_shape);
  const std::vector<Cell> cells = cells_of(membership, data, reduction, kInt64);
  for (std::int64_t i = 0; i < positions.size(); ++i) {
    const Term term = reduction.reduce == Reduce::kMax ? extreme<std::greater<>>(cells[i])
                      : reduction.reduce == Reduce::kMin
                          ? extreme<std::less<>>(cells[i])
                          : end_of(cells[i], reduction.reduce == Reduce::kFirst);
    positions.set(i, term.position);
  }
  return positions;
}

}  // namespace segbin::test
