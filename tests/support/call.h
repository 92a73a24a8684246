// A call of any operator with its arguments, so that one check serves them all.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <optional>
#include <ostream>
#include <string>
#include <utility>

#include "reference/operators.h"
#include "segbin/execution.h"
#include "segbin/tensor.h"
#include "support/layout.h"

namespace segbin::test {

/// Operators that share their strategies. The last bits of `kSoftmax` and `kExp` depend on the
/// instruction set, and `kExp` stands for all such that have no strategies.
enum class Family { kReduce, kSoftmax, kCount, kBytes, kExp, kGraph };

struct Views {
  /// The input of this name, if the call has one.
  std::optional<TensorView> operator[](const std::string& name) const;

  std::map<std::string, TensorView> inputs;
  std::optional<MutableTensorView> out;
};

struct TestCall {
  TestCall(const SegmentSum& op);
  TestCall(const Bincount& op);
  TestCall(const DenseBincount& op);
  TestCall(const ConfusionMatrix& op);
  TestCall(const ByteHistogram& op);
  TestCall(const ExpSegsum& op);
  TestCall(const ExpSegsumBackward& op);
  /// Leaves `run`, `plan` and `expected` to the caller.
  TestCall(std::string operation, Family kernels, std::map<std::string, Array> arrays)
      : name(std::move(operation)), family(kernels), inputs(std::move(arrays)) {}

  /// Runs on dense arguments with the config that is current.
  Array result(const Context& context = {}) const;

  std::string name;
  Family family;
  /// By the names that the public headers give them.
  std::map<std::string, Array> inputs;
  /// What `out` holds beforehand.
  std::optional<Array> out;
  /// By input name or "out". The rest are dense.
  std::map<std::string, Layout> layouts;

  /// The segments, and any ids that are not among the inputs, for the bound on scratch memory.
  std::int64_t groups = 0;
  /// For each element of the result, in the same bound.
  int accumulator_bytes = 8;
  /// See `Context::workspace`.
  bool can_do_without_scratch = false;
  bool has_cuda_kernel = false;

  std::function<Tensor(const Views&, const Context&)> run;
  std::function<Plan(const Views&, const Context&)> plan;
  std::function<Expected()> expected;

 private:
  template <typename Op, typename Run, typename MakePlan, typename Arguments>
  void bind(const Op& op, Run* run_function, MakePlan* plan_function, Arguments arguments);
};

/// Gives the call an `out`, of values that no call gives, unless it has one.
TestCall with_out(TestCall call);

/// Makes `out` receive what `call` writes to its `index_destination`, which should be `expected`.
TestCall giving_index(TestCall call, const Array& expected);

std::optional<MutableTensorView> index_destination(const Views& views);

/// For a grouping that is made on the way to a call: the call's threads, but not its scratch
/// memory.
inline Context threads_of(const Context& context) {
  // A bad count is for the call to refuse.
  return {.threads = std::max(context.threads, 0), .executor = context.executor};
}

inline OutOfRange out_of_range(bool drop) { return drop ? OutOfRange::kDrop : OutOfRange::kRaise; }

std::ostream& operator<<(std::ostream& stream, const TestCall& call);

/// A call's arguments in their layouts, against guard pages. The inputs are read-only.
class PlacedCall {
 public:
  PlacedCall(const TestCall& call, const std::optional<Array>& out, Edge edge);

  const Views& views() const { return views_; }
  const PlacedArray& out() const { return arrays_.back(); }

 private:
  std::list<PlacedArray> arrays_;
  Views views_;
};

/// Copies a dense view.
Array to_array(const TensorView& view);

TensorView view_of(const Array& array);

}  // namespace segbin::test
