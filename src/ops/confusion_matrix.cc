#include "ops/bad_id.h"
#include "ops/call.h"
#include "segbin/bincount.h"

namespace segbin {
namespace {

constexpr std::string_view kOp = "confusion_matrix";

template <typename Finish>
auto count(const TensorView& target, const TensorView& prediction, std::int64_t classes,
           const ConfusionMatrixOptions& options, const Context& context, const Finish& finish) {
  const ops::Input first{"target", &target};
  const ops::Input second{"prediction", &prediction};
  ops::require_ids(kOp, first);
  ops::require_ids(kOp, second);
  ops::require_same_shape(kOp, second, first);
  ops::require_not_negative(kOp, "num_classes", classes);
  const ops::Call call(kOp, {first, second},
                       {.dtype = DType::kInt64,
                        .shape = {classes, classes},
                        .out = options.out,
                        .accumulate = options.accumulate,
                        .writes = target.size()},
                       context, ops::Kernels::kCpuAndCuda);
  const core::IdPairs pairs{prediction, classes, options.ignore};
  const core::Keys keys{.ids = &target,
                        .length = target.size(),
                        .bins = classes * classes,
                        .out_of_range = options.out_of_range,
                        .pairs = &pairs};
  return finish(
      call,
      [&](const MutableTensorView& result) {
        return core::BincountProblem{kOp, keys, result, nullptr,
                                     options.accumulate || call.starts_as_zeros(result)};
      },
      [&] {
        ops::report_bad_id(kOp, {first, second}, {classes}, context, {.ignore = options.ignore});
      });
}

}  // namespace

Plan plan_confusion_matrix(const TensorView& target, const TensorView& prediction,
                           std::int64_t num_classes, const ConfusionMatrixOptions& options,
                           const Context& context) {
  return count(target, prediction, num_classes, options, context, ops::kPlan);
}

Tensor confusion_matrix(const TensorView& target, const TensorView& prediction,
                        std::int64_t num_classes, const ConfusionMatrixOptions& options,
                        const Context& context) {
  return count(target, prediction, num_classes, options, context, ops::kRun);
}

}  // namespace segbin
