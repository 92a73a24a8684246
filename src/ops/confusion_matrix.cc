#include "ops/bad_id.h"
#include "ops/call.h"
#include "segbin/bincount.h"

namespace segbin {
namespace {

constexpr std::string_view kOp = "confusion_matrix";

ops::Call check(const TensorView& target, const core::IdPairs& pairs,
                const ConfusionMatrixOptions& options, const Context& context) {
  const ops::Input first{"target", &target};
  const ops::Input second{"prediction", &pairs.second};
  ops::require_ids(kOp, first);
  ops::require_ids(kOp, second);
  ops::require_same_shape(kOp, second, first);
  ops::require_not_negative(kOp, "num_classes", pairs.classes);
  return {kOp,
          {first, second},
          {DType::kInt64, {pairs.classes, pairs.classes}, options.out, options.accumulate},
          context,
          ops::Kernels::kCpuAndCuda};
}

auto problem_maker(const TensorView& target, const core::IdPairs& pairs,
                   const ConfusionMatrixOptions& options) {
  return [&](const MutableTensorView& result) {
    return core::BincountProblem{.op = kOp,
                                 .keys = {.ids = &target,
                                          .length = target.size(),
                                          .bins = result.size(),
                                          .out_of_range = options.out_of_range,
                                          .pairs = &pairs},
                                 .result = result,
                                 .accumulate = options.accumulate};
  };
}

}  // namespace

Plan plan_confusion_matrix(const TensorView& target, const TensorView& prediction,
                           std::int64_t num_classes, const ConfusionMatrixOptions& options,
                           const Context& context) {
  const core::IdPairs pairs{prediction, num_classes, options.ignore};
  return check(target, pairs, options, context).plan(problem_maker(target, pairs, options));
}

Tensor confusion_matrix(const TensorView& target, const TensorView& prediction,
                        std::int64_t num_classes, const ConfusionMatrixOptions& options,
                        const Context& context) {
  const core::IdPairs pairs{prediction, num_classes, options.ignore};
  return check(target, pairs, options, context).run(problem_maker(target, pairs, options), [&] {
    ops::report_bad_id(kOp, {{"target", &target}, {"prediction", &prediction}}, {num_classes},
                       context, {.ignore = options.ignore});
  });
}

}  // namespace segbin
