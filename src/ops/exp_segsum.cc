#include "segbin/exp_segsum.h"

#include "core/shape.h"
#include "ops/call.h"

namespace segbin {
namespace {

constexpr std::string_view kForward = "exp_segsum";
constexpr std::string_view kBackward = "exp_segsum_backward";

ops::Call check_forward(const TensorView& x, const ExpSegsumOptions& options,
                        const Context& context) {
  const ops::Input input{"x", &x};
  ops::require_floats(kForward, input);
  ops::require_rank_at_least(kForward, input, 1);
  Dims shape = x.shape();
  ops::append_axis(kForward, shape, shape.back());
  return {kForward, {input}, {x.dtype(), shape, options.out}, context, ops::Kernels::kCpuAndCuda};
}

ops::Call check_backward(const TensorView& grad, const TensorView& y,
                         const ExpSegsumOptions& options, const Context& context) {
  const ops::Input grad_input{"grad", &grad};
  const ops::Input y_input{"y", &y};
  ops::require_floats(kBackward, y_input);
  ops::require_dtype(kBackward, grad_input, {y.dtype()});
  if (y.rank() < 2 || y.shape()[y.rank() - 2] != y.shape().back()) {
    ops::fail(ErrorCode::kInvalidShape, {kBackward, "y"}, "must have shape (..., n, n), got ",
              y.shape());
  }
  ops::require_same_shape(kBackward, grad_input, y_input);
  return {kBackward,
          {grad_input, y_input},
          {y.dtype(), core::leading_axes(y.shape()), options.out},
          context,
          ops::Kernels::kCpuAndCuda};
}

auto problem_maker(const TensorView& x) {
  return [&](const MutableTensorView& result) {
    return core::ExpSegsumProblem{kForward, x, result};
  };
}

auto problem_maker(const TensorView& grad, const TensorView& y) {
  return [&](const MutableTensorView& result) {
    return core::ExpSegsumBackwardProblem{kBackward, grad, y, result};
  };
}

}  // namespace

Plan plan_exp_segsum(const TensorView& x, const ExpSegsumOptions& options, const Context& context) {
  return check_forward(x, options, context).plan(problem_maker(x));
}

Tensor exp_segsum(const TensorView& x, const ExpSegsumOptions& options, const Context& context) {
  return check_forward(x, options, context).run(problem_maker(x));
}

Plan plan_exp_segsum_backward(const TensorView& grad, const TensorView& y,
                              const ExpSegsumOptions& options, const Context& context) {
  return check_backward(grad, y, options, context).plan(problem_maker(grad, y));
}

Tensor exp_segsum_backward(const TensorView& grad, const TensorView& y,
                           const ExpSegsumOptions& options, const Context& context) {
  return check_backward(grad, y, options, context).run(problem_maker(grad, y));
}

}  // namespace segbin
