// A call of any operator with its arguments, so that one check serves them all.
#pragma once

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

/// Operators that share their kernels and strategies. `kExp` stands for all whose last bits depend
/// on the instruction set.
enum class Family { kSum, kCount, kBytes, kExp, kGroups };

struct Views {
  /// The input of this name, if the call has one.
  std::optional<TensorView> operator[](const std::string& name) const;

  std::map<std::string, TensorView> inputs;
  std::optional<MutableTensorView> out;
};

struct Call {
  Call(const SegmentSum& op);
  Call(const Bincount& op);
  Call(const DenseBincount& op);
  Call(const ConfusionMatrix& op);
  Call(const ByteHistogram& op);
  Call(const ExpSegsum& op);
  Call(const ExpSegsumBackward& op);
  /// Leaves `run`, `plan` and `expected` to the caller.
  Call(std::string operation, Family kernels, std::map<std::string, Array> arrays)
      : name(std::move(operation)), family(kernels), inputs(std::move(arrays)) {}

  /// Runs on dense arguments with the backend that is current.
  Array result(const Context& context = {}) const;

  std::string name;
  Family family;
  /// By the names that the public headers give them.
  std::map<std::string, Array> inputs;
  /// What `out` holds beforehand.
  std::optional<Array> out;
  /// By input name or "out". The rest are dense.
  std::map<std::string, Layout> layouts;

  std::function<Tensor(const Views&, const Context&)> run;
  std::function<Plan(const Views&, const Context&)> plan;
  std::function<Expected()> expected;

 private:
  template <typename Op, typename Run, typename MakePlan, typename Arguments>
  void bind(const Op& op, Run* run_function, MakePlan* plan_function, Arguments arguments);
};

/// Gives the call an `out`, of values that no call gives, unless it has one.
Call with_out(Call call);

std::ostream& operator<<(std::ostream& stream, const Call& call);

/// A call's arguments in their layouts, against guard pages. The inputs are read-only.
class PlacedCall {
 public:
  PlacedCall(const Call& call, const std::optional<Array>& out, Edge edge);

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
