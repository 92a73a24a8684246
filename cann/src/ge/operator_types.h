// The kinds of node that a graph can hold.
#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/wording.h"
#include "ge/value.h"
#include "graph/operator.h"

namespace ge::detail {

using Attributes = std::map<std::string, Attribute>;

/// One use of an operator. It has every input, and every attribute that the operator defines.
struct OperatorCall {
  std::span<const Value> inputs;
  const Attributes& attributes;
};

struct OperatorType {
  std::string_view name;
  std::vector<std::string_view> inputs;
  /// No operator has several outputs. Empty if it has none.
  std::string_view output;
  /// The attributes that it reads, each with its default.
  Attributes defaults;
  /// Checks a call as far as its inputs are known, and says what it gives.
  Value (*infer)(const OperatorCall&);
  /// Computes a call that `infer` passed. Null if `infer` itself gives the elements.
  segbin::Tensor (*compute)(const OperatorCall&);
  /// For the errors of the segbin function that it calls.
  std::span<const segbin::cann::Renaming> renamings = {};
};

/// Null if there is no such operator.
const OperatorType* find_operator_type(std::string_view name);

}  // namespace ge::detail
