#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "graph/ascend_string.h"
#include "graph/ge_error_codes.h"
#include "graph/operator.h"
#include "segbin_cann/export.h"

namespace ge {
namespace detail {

struct GraphState;

}  // namespace detail

/// Inputs, outputs and every operator that they depend on. Copies refer to the same graph.
class SEGBIN_CANN_API Graph {
 public:
  Graph();
  explicit Graph(const detail::Text& name);

  // Without moves, no graph is ever left unusable.
  Graph(const Graph&) = default;
  Graph& operator=(const Graph&) = default;

  /// Takes every `Data` node of the graph; `Const` nodes among them are skipped. A node's `index`
  /// attribute picks the tensor that it is fed. Nodes that leave it unset, or that share index 0,
  /// take the remaining tensors in this order.
  Graph& SetInputs(const std::vector<Operator>& inputs);

  /// Sets the results of a run, and their order.
  Graph& SetOutputs(const std::vector<Operator>& outputs);
  /// The same, with the positions of each operator's outputs. An empty list means all of them.
  Graph& SetOutputs(const std::vector<std::pair<Operator, std::vector<std::size_t>>>& outputs);

  /// Keeps `op` for look-up, as `SetInputs` and `SetOutputs` do. An operator need not be added in
  /// order to run. Fails if another operator has its name.
  graphStatus AddOp(const Operator& op);
  graphStatus FindOpByName(const detail::Text& name, Operator& op) const;
  /// The operators that were kept, in the order in which they came.
  graphStatus GetAllOpName(std::vector<AscendString>& names) const;

  std::string GetName() const;
  graphStatus GetName(AscendString& name) const;
  /// Whether the graph has any operator.
  bool IsValid() const;

 private:
  friend struct detail::Access;

  std::shared_ptr<detail::GraphState> state_;
};

}  // namespace ge
