// The two phases, which are the same for every operator.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "aclnn/acl_meta.h"
#include "aclnn/operand.h"
#include "segbin/execution.h"

namespace segbin::acl {

struct Operands {
  /// In the order of phase one's parameters. An optional last one is left out if it was null.
  std::vector<Operand> inputs;
  Operand output;
};

/// A call of one of segbin's operators, with all arguments fixed but the addresses.
struct Operation {
  /// The name of the C function that runs phase two.
  const char* name;
  Operands operands;
  std::function<Plan(const Operands&, const Context&)> plan;
  std::function<void(const Operands&, const Context&)> run;
};

/// Phase one: has segbin check the operation, and makes an executor of it.
void prepare(Operation operation, std::uint64_t* workspace_size, aclOpExecutor** executor);

/// Phase two, whole: the body of the C function named `function`.
aclnnStatus launch(const char* function, void* workspace, std::uint64_t workspace_size,
                   aclOpExecutor* executor, aclrtStream stream) noexcept;

}  // namespace segbin::acl
