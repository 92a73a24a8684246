#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "ge/node.h"
#include "ge/operator_types.h"

namespace ge::detail {

/// A graph whose structure has been checked, as a list of steps. It shares nothing that can change
/// with its graph, so any number of threads may evaluate it.
struct Program {
  struct Step {
    std::string name;
    const OperatorType* type;
    Attributes attributes;
    /// The earlier steps that it reads.
    std::vector<std::size_t> inputs;
    /// The last step that reads it; past the end if it is an output.
    std::size_t last_use = 0;
    /// For a `Data` node: its position among the fed tensors, and what it declares.
    std::optional<std::size_t> feed = std::nullopt;
    std::optional<TensorDesc> declared = std::nullopt;
  };

  std::vector<Step> steps;
  /// The steps that are fed, and those that are returned, each in the caller's order.
  std::vector<std::size_t> feeds;
  std::vector<std::size_t> outputs;
};

/// Fails, naming the node, on any fault that does not depend on types or shapes.
Program compile(const GraphState& graph);

}  // namespace ge::detail
