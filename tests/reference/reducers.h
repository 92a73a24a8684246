// What each value of `Reduce` must give. The tests of `segment_reduce` all run over this one table.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "reference/array.h"
#include "reference/membership.h"
#include "reference/operators.h"
#include "segbin/reduce.h"

namespace segbin::test {

struct Term {
  Number value;
  std::int64_t position;
  /// Which of the parts of a precise sum it lies in.
  std::int64_t part;
};

/// All that one element of a result depends on.
struct Cell {
  /// In index order. There may be none.
  std::vector<Term> terms;
  /// The result's.
  DType dtype;
  bool precise;
  /// What `out` held, with `accumulate`.
  std::optional<Number> start;
  double ddof = 0;
  double q = 0;
};

struct ReducerReference {
  Reduce reduce;
  std::string_view name;
  /// The dtypes that a result may have for data of this dtype, the default first.
  std::vector<DType> (*result_dtypes)(DType data);
  /// Before it is rounded to the result.
  Number (*value)(const Cell& cell);
  bool can_accumulate = false;
  /// For each element of the result, in the bound on scratch memory.
  int accumulator_bytes = 8;
  /// How far off the float64 value may be. Null where the very bits are promised.
  Number (*tolerance)(const Cell& cell) = nullptr;
};

std::span<const ReducerReference> reducer_references();

const ReducerReference& reference_of(Reduce reduce);

inline bool is_extreme(Reduce reduce) { return reduce == Reduce::kMax || reduce == Reduce::kMin; }

inline bool has_index(Reduce reduce) {
  return is_extreme(reduce) || reduce == Reduce::kFirst || reduce == Reduce::kLast;
}

/// The options of `segment_reduce`, apart from those about the ids.
struct Reduction {
  Reduce reduce;
  std::optional<Scalar> fill = std::nullopt;
  std::optional<DType> dtype = std::nullopt;
  bool precise = false;
  /// An `out` to continue from.
  std::optional<Array> start = std::nullopt;
  bool skip_nan = false;
  /// Each has the data's rank.
  std::optional<Array> mask = std::nullopt;
  std::optional<Array> missing = std::nullopt;
  double ddof = 0;
  /// Passed only for a quantile.
  double q = 0.3;
  bool exact = false;
};

/// The library's options for it, but for those that are arrays.
SegmentReduceOptions options_of(const Reduction& reduction);

/// What the library promises on the CPU: for most reducers, the very bits.
Expected reduced(const Membership& membership, const Array& data, const Reduction& reduction);

/// The `index` of a reduction that has one.
Array positions_of(const Membership& membership, const Array& data, const Reduction& reduction);

}  // namespace segbin::test
