// The problems that are reductions, or built from them. See core/problems.h for the contract.
//
// `axis` is gone by now: each array is a matrix in row-major order, with a row for each key or for
// each slot, and `width` columns.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "core/keys.h"
#include "core/problems.h"
#include "reducers/exact_sum.h"
#include "reducers/table.h"

namespace segbin::reducers {

/// An array that receives one part of each slot.
struct Output {
  Part part = 0;
  const MutableTensorView* view = nullptr;
  /// The value of a cell without elements, already rounded to the view's dtype.
  std::optional<Scalar> fill = std::nullopt;
  /// For `kFinished`: the reducer whose `finish` to apply, if it is not the problem's own.
  std::optional<Reduce> finished_as = std::nullopt;
  double ddof = 0;
};

/// Enough for every field and the count.
inline constexpr int kMaxOutputs = kMaxFields + 1;

class Outputs {
 public:
  Outputs() = default;
  Outputs(const Output& only) : size_(1) { items_[0] = only; }

  void push_back(const Output& output) { items_[size_++] = output; }
  int size() const { return size_; }
  Output& operator[](int i) { return items_[i]; }
  const Output& operator[](int i) const { return items_[i]; }
  const Output* begin() const { return items_.data(); }
  const Output* end() const { return begin() + size_; }

 private:
  std::array<Output, kMaxOutputs> items_;
  int size_ = 0;
};

/// Which elements are left out. Each array is laid out as the data is.
struct Gaps {
  /// Those where it is zero.
  const TensorView* mask = nullptr;
  /// Those where it is not.
  const TensorView* missing = nullptr;
  bool skips_nan = false;
};

/// Makes a sum or a mean exact.
struct Exactness {
  ExactFormat format;
  /// For a `Combiner`: an int64 array for each field of the state, to which the sums are added.
  /// There is then no other output.
  std::span<const MutableTensorView> partial = {};
};

struct ReduceProblem {
  std::string_view op;
  const TensorView& data;
  const core::Keys& keys;
  std::int64_t width;
  Reducer reducer;
  Outputs outputs;
  /// For a precise sum, the number of data elements at each position of the reduced axes. It fixes
  /// how the rows are cut into parts. Otherwise 0.
  std::int64_t precise_width = 0;
  /// Continue from the outputs, which then are the whole state.
  bool accumulate = false;
  /// The position of a batch's first row.
  std::int64_t first_position = 0;
  /// Whether the call is promised to work without scratch memory. Its keys are then grouped.
  bool is_scratch_optional = false;
  /// For a reducer that has gaps.
  Gaps gaps = {};
  /// The quantiles to compute. The output has a whole table of slots for each in turn.
  std::span<const double> fractions = {};
  std::optional<Exactness> exact = std::nullopt;
};

/// Problems that differ only in their reducers and outputs. None of them accumulates.
struct JointProblem {
  std::span<const ReduceProblem> members;
};

/// Starts from the state in `earlier`, or from the empty state if that is null. It merges `later`
/// into it, if there is one, and writes `outputs`. Every array has `size` elements, one for each
/// slot.
struct PartialProblem {
  Reducer reducer;
  std::int64_t size;
  const Outputs* earlier;
  const Outputs* later;
  Outputs outputs;
  /// Give 1 in place of each count above 0.
  bool is_binary = false;
};

/// The same for exact sums. It takes the `size` states in `from`, and adds them to `exact.partial`
/// or else writes `output`. Without `from`, it makes `exact.partial` the states of no rows.
struct ExactPartialProblem {
  Exactness exact;
  std::int64_t size;
  std::span<const MutableTensorView> from = {};
  Output output = {};
  /// The output's values are terms too.
  bool accumulate = false;
};

/// `grad` and `index` have a row for each slot. With `index`, the reduction was an extreme.
struct ReduceBackwardProblem {
  std::string_view op;
  const TensorView& grad;
  const TensorView* index;
  const core::Keys& keys;
  std::int64_t width;
  bool is_mean;
  const MutableTensorView& result;
};

/// With `grad` it is the backward pass, and `data` is the result of the forward one.
struct SoftmaxProblem {
  std::string_view op;
  const TensorView& data;
  const TensorView* grad;
  const core::Keys& keys;
  std::int64_t width;
  const MutableTensorView& result;
};

/// Edges in their own order: the end by which they are grouped, or -1, and the other one.
struct EdgesInOrder {
  TensorView ends;
  const std::uint32_t* neighbours;
};

/// Each group of `edges` reduces its entries' messages: the neighbour's row of `data`, times the
/// edge's row of `weight`. With `divisors` or `index`, a sum over the reversed edges is the
/// gradient of a mean or of an extreme.
struct AggregateProblem {
  std::string_view op;
  const TensorView& data;
  std::int64_t width;
  core::Edges edges;
  const TensorView* weight;
  Reducer reducer;
  Outputs outputs;
  /// Divides each message by the size of its neighbour's group here.
  std::optional<core::Groups> divisors = std::nullopt;
  /// Keeps those elements of a message for which the neighbour's row here names the edge.
  const TensorView* index = nullptr;
  /// Absent for a graph that has no `edge_index`.
  std::optional<EdgesInOrder> in_order = std::nullopt;
};

struct AggregateWeightBackwardProblem {
  const TensorView& grad;
  const TensorView& x;
  core::Edges by_target;
  const MutableTensorView& result;
  bool is_mean;
  const TensorView* index;
};

}  // namespace segbin::reducers
