// What CANN allows each two-phase operator, and the segbin call that it becomes.
#include <initializer_list>
#include <span>
#include <utility>
#include <vector>

#include "aclnn/call.h"
#include "aclnn/executor.h"
#include "aclnnop/aclnn_ops_math.h"
#include "common/product_rules.h"
#include "common/wording.h"
#include "segbin/bincount.h"
#include "segbin/exp_segsum.h"

namespace segbin::acl {
namespace {

using enum DType;
using DTypes = std::initializer_list<DType>;

constexpr DTypes kSegsumTypes = {kFloat32, kFloat16, kBFloat16};
constexpr DTypes kIdTypes = {kInt8, kInt16, kInt32, kInt64, kUInt8};
constexpr DTypes kWeightTypes = {kFloat32, kFloat16, kFloat64, kInt8, kInt16,
                                 kInt32,   kInt64,   kUInt8,   kBool};
constexpr DTypes kBinTypes = {kInt32, kInt64, kFloat32, kFloat64};

constexpr cann::Renaming kSelf[] = {{"x", "self"}};
constexpr cann::Renaming kGradients[] = {
    {"grad", "gradOutput"}, {"y", "gradSelf"}, {"out", "gradInput"}};

// `call(f, operands, context)` passes the operands to `f`, which is `plan` and later `run`.
template <typename Call, typename Planner, typename Runner>
Operation make_operation(const char* name, Operands operands,
                         std::span<const cann::Renaming> renamings, Planner plan, Runner run,
                         Call call) {
  const auto bind = [&](auto f) {
    return [=](const Operands& bound, const Context& context) {
      return cann::in_cann_terms(renamings, [&] { return call(f, bound, context); });
    };
  };
  return {name, std::move(operands), bind(plan), bind(run)};
}

Operation exp_segsum_operation(const aclTensor* self, const aclTensor* out) {
  cann::require_product_has_exp_segsum();
  return make_operation("aclnnExpSegsum",
                        {.inputs = {Operand(self, "self", kSegsumTypes, {3, 4})},
                         .output = Operand(out, "out", kSegsumTypes, {4, 5})},
                        kSelf, plan_exp_segsum, exp_segsum,
                        [](auto f, const Operands& operands, const Context& context) {
                          return f(operands.inputs[0].view(), {.out = operands.output.view()},
                                   context);
                        });
}

Operation exp_segsum_backward_operation(const aclTensor* grad, const aclTensor* y,
                                        const aclTensor* out) {
  cann::require_product_has_exp_segsum();
  return make_operation("aclnnExpSegsumBackward",
                        {.inputs = {Operand(grad, "gradOutput", kSegsumTypes, {4, 5}),
                                    Operand(y, "gradSelf", kSegsumTypes, {4, 5})},
                         .output = Operand(out, "gradInput", kSegsumTypes, {3, 4})},
                        kGradients, plan_exp_segsum_backward, exp_segsum_backward,
                        [](auto f, const Operands& operands, const Context& context) {
                          return f(operands.inputs[0].view(), operands.inputs[1].view(),
                                   {.out = operands.output.view()}, context);
                        });
}

Operation bincount_operation(const aclTensor* self, const aclTensor* weights,
                             std::int64_t minlength, const aclTensor* out) {
  cann::require_known_product();
  std::vector<Operand> inputs{Operand(self, "self", kIdTypes, {1})};
  if (weights) inputs.push_back(Operand(weights, "weights", kWeightTypes, {1}));
  return make_operation(
      "aclnnBincount", {.inputs = std::move(inputs), .output = Operand(out, "out", kBinTypes, {1})},
      kSelf, plan_bincount, bincount,
      [minlength](auto f, const Operands& operands, const Context& context) {
        BincountOptions options{.minlength = minlength, .out = operands.output.view()};
        if (operands.inputs.size() > 1) options.weights = operands.inputs[1].view();
        return f(operands.inputs[0].view(), options, context);
      });
}

}  // namespace
}  // namespace segbin::acl

using namespace segbin::acl;

aclnnStatus aclnnExpSegsumGetWorkspaceSize(const aclTensor* self, aclTensor* out,
                                           uint64_t* workspaceSize, aclOpExecutor** executor) {
  return aclnn_call(__func__,
                    [&] { prepare(exp_segsum_operation(self, out), workspaceSize, executor); });
}

aclnnStatus aclnnExpSegsum(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor,
                           aclrtStream stream) {
  return launch(__func__, workspace, workspaceSize, executor, stream);
}

aclnnStatus aclnnExpSegsumBackwardGetWorkspaceSize(const aclTensor* gradOutput,
                                                   const aclTensor* gradSelf, aclTensor* gradInput,
                                                   uint64_t* workspaceSize,
                                                   aclOpExecutor** executor) {
  return aclnn_call(__func__, [&] {
    prepare(exp_segsum_backward_operation(gradOutput, gradSelf, gradInput), workspaceSize,
            executor);
  });
}

aclnnStatus aclnnExpSegsumBackward(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor,
                                   aclrtStream stream) {
  return launch(__func__, workspace, workspaceSize, executor, stream);
}

aclnnStatus aclnnBincountGetWorkspaceSize(const aclTensor* self, const aclTensor* weights,
                                          int64_t minlength, aclTensor* out,
                                          uint64_t* workspaceSize, aclOpExecutor** executor) {
  return aclnn_call(__func__, [&] {
    prepare(bincount_operation(self, weights, minlength, out), workspaceSize, executor);
  });
}

aclnnStatus aclnnBincount(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor,
                          aclrtStream stream) {
  return launch(__func__, workspace, workspaceSize, executor, stream);
}
