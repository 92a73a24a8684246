#include "aclnn/executor.h"

#include <cstddef>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "acl/device.h"
#include "acl/handle_table.h"
#include "acl/heap.h"
#include "aclnn/call.h"
#include "segbin/runtime.h"

namespace segbin::acl {
namespace {

struct Executor {
  Executor(Operation planned, int thread_count)
      : operation(std::move(planned)), threads(thread_count) {}

  std::mutex mutex;  // Guards `operation` and `repeatable`.
  Operation operation;
  bool repeatable = false;
  // Fixed in phase one, since the size of the workspace depends on it.
  const int threads;
};

HandleTable<Executor>& executors() {
  static auto* const table = new HandleTable<Executor>(
      ACLNN_ERR_INNER_NULLPTR, ACLNN_ERR_PARAM_INVALID,
      "was already run or destroyed, or is not an executor; to run one more than once, call "
      "aclSetAclOpExecutorRepeatable first");
  return *table;
}

// The part of the caller's workspace that the operation will use. Planning again here, and not
// only in phase one, has segbin check the addresses that were bound since.
std::span<std::byte> checked_workspace(const Executor& executor, void* start, std::uint64_t size) {
  const Operation& operation = executor.operation;
  const std::size_t needed =
      operation.plan(operation.operands, {.threads = executor.threads}).scratch_bytes;
  if (size < needed) {
    refuse_argument("workspaceSize", "must be at least " + std::to_string(needed) + ", but is " +
                                         std::to_string(size));
  }
  if (needed > 0) require_argument(start, "workspace");
  return {static_cast<std::byte*>(start), needed};
}

bool overlap(std::span<const std::byte> a, std::span<const std::byte> b) {
  const std::less<> before;
  return !a.empty() && !b.empty() && before(a.data(), b.data() + b.size()) &&
         before(b.data(), a.data() + a.size());
}

std::vector<Pin> pin_memory(const Operands& operands, std::span<std::byte> workspace) {
  std::vector<Pin> pins{pin_range(workspace.data(), workspace.size(), "workspace")};
  const auto pin = [&](const Operand& operand) {
    pins.push_back(operand.pin());
    if (overlap(workspace, operand.bytes())) {
      refuse_argument("workspace", std::string("overlaps ") + operand.name());
    }
  };
  for (const Operand& input : operands.inputs) pin(input);
  pin(operands.output);
  return pins;
}

std::span<Operand> inputs_of(Operands& operands) { return operands.inputs; }
std::span<Operand> outputs_of(Operands& operands) { return {&operands.output, 1}; }

void rebind(aclOpExecutor* handle, std::span<Operand> (*side)(Operands&), std::size_t index,
            const aclTensor* tensor, void* storage) {
  const auto executor = executors().get(handle, "executor");
  require_not_null(tensor, "tensor", ACLNN_ERR_INNER_NULLPTR);
  const std::scoped_lock lock(executor->mutex);
  if (!executor->repeatable) {
    refuse_argument("executor", "is not repeatable; call aclSetAclOpExecutorRepeatable first");
  }
  const std::span<Operand> operands = side(executor->operation.operands);
  if (index >= operands.size()) {
    refuse_argument("index", "must be less than " + std::to_string(operands.size()) +
                                 ", the number of such tensors that phase one was given, but is " +
                                 std::to_string(index));
  }
  operands[index].rebind(tensor, storage);
}

}  // namespace

void prepare(Operation operation, std::uint64_t* workspace_size, aclOpExecutor** executor) {
  require_argument(workspace_size, "workspaceSize");
  require_argument(executor, "executor");
  const int threads = get_num_threads();
  const Plan plan = operation.plan(operation.operands, {.threads = threads});
  *executor = static_cast<aclOpExecutor*>(
      executors().add(std::make_shared<Executor>(std::move(operation), threads)));
  *workspace_size = plan.scratch_bytes;
}

aclnnStatus launch(const char* function, void* workspace, std::uint64_t workspace_size,
                   aclOpExecutor* executor, aclrtStream stream) noexcept {
  return aclnn_call(function, [&] {
    require_argument(executor, "executor");
    const auto found = executors().get(executor, "executor");
    const std::scoped_lock lock(found->mutex);
    executors().get(executor, "executor");  // Another thread may have run it in the meantime.
    const Operation& operation = found->operation;
    if (std::string_view(operation.name) != function) {
      refuse_argument("executor", std::string("was made for ") + operation.name);
    }
    const std::span<std::byte> scratch = checked_workspace(*found, workspace, workspace_size);
    std::vector<Pin> pins = pin_memory(operation.operands, scratch);
    const auto queue = resolve_stream(stream);

    // The work has its own copy of the operation, which rebinding leaves alone.
    queue->enqueue(function, [operation, pins = std::move(pins),
                              context = Context{.threads = found->threads, .workspace = scratch}] {
      operation.run(operation.operands, context);
    });
    if (!found->repeatable) executors().erase(executor);
  });
}

}  // namespace segbin::acl

using namespace segbin::acl;

aclnnStatus aclSetAclOpExecutorRepeatable(aclOpExecutor* executor) {
  return aclnn_call(__func__, [&] {
    const auto found = executors().get(executor, "executor");
    const std::scoped_lock lock(found->mutex);
    found->repeatable = true;
  });
}

aclnnStatus aclDestroyAclOpExecutor(aclOpExecutor* executor) {
  return aclnn_call(__func__, [&] { executors().remove(executor, "executor"); });
}

aclnnStatus aclSetInputTensorAddr(aclOpExecutor* executor, size_t index, aclTensor* tensor,
                                  void* addr) {
  return aclnn_call(__func__, [&] { rebind(executor, inputs_of, index, tensor, addr); });
}

aclnnStatus aclSetOutputTensorAddr(aclOpExecutor* executor, size_t index, aclTensor* tensor,
                                   void* addr) {
  return aclnn_call(__func__, [&] { rebind(executor, outputs_of, index, tensor, addr); });
}
