#include "segbin/ssd_scan.h"

#include <array>

#include "core/overlap.h"
#include "core/shape.h"
#include "ops/call.h"

namespace segbin {
namespace {

using ops::fail;
using ops::Input;
using ops::optional_view;

constexpr std::string_view kForward = "ssd_scan";
constexpr std::string_view kBackward = "ssd_scan_backward";

void require_float(std::string_view op, Input input) {
  ops::require_dtype(op, input, {DType::kFloat16, DType::kBFloat16, DType::kFloat32});
}

/// `axes` names the axes of `shape`.
void require_shape(std::string_view op, Input input, std::string_view axes, const Dims& shape) {
  if (input.view == nullptr || input.view->shape() == shape) return;
  fail(ErrorCode::kInvalidShape, {op, input.name}, "must have shape ", axes, " = ", shape, ", got ",
       input.view->shape());
}

void require_floats(std::string_view op, Input input, std::string_view axes, const Dims& shape) {
  require_float(op, input);
  require_shape(op, input, axes, shape);
}

void require_rank_4(std::string_view op, Input input, std::string_view axes) {
  require_float(op, input);
  if (input.view->rank() == 4) return;
  fail(ErrorCode::kInvalidShape, {op, input.name}, "must have shape ", axes, ", got ",
       input.view->shape());
}

/// Returns the shape of the states.
Dims check_inputs(std::string_view op, const SsdScanInputs& inputs) {
  require_rank_4(op, {"x", &inputs.x}, "(b, T, H, P)");
  require_rank_4(op, {"B", &inputs.B}, "(b, T, G, N)");
  const Dims& x = inputs.x.shape();
  const std::int64_t heads = x[2];
  const std::int64_t groups = inputs.B.shape()[2];
  const Dims grouped{x[0], x[1], groups, inputs.B.shape()[3]};
  const Dims states{x[0], heads, x[3], grouped[3]};
  require_floats(op, {"dt", &inputs.dt}, "(b, T, H)", core::leading_axes(x));
  require_floats(op, {"A", &inputs.A}, "(H,)", {heads});
  require_floats(op, {"B", &inputs.B}, "(b, T, G, N)", grouped);
  require_floats(op, {"C", &inputs.C}, "(b, T, G, N)", grouped);
  require_floats(op, {"D", optional_view(inputs.D)}, "(H,)", {heads});
  require_floats(op, {"initial_state", optional_view(inputs.initial_state)}, "(b, H, P, N)",
                 states);
  const Input seq_idx{"seq_idx", optional_view(inputs.seq_idx)};
  ops::require_ids(op, seq_idx);
  require_shape(op, seq_idx, "(b, T)", {x[0], x[1]});
  if (groups == 0 ? heads != 0 : heads % groups != 0) {
    fail(ErrorCode::kInvalidShape, op, "the groups of B must divide the heads of x, got ", groups,
         " groups and ", heads, " heads");
  }
  if (!core::dense_bytes(DType::kFloat32, states)) {
    fail(ErrorCode::kOutOfMemory, op, "states of shape ", states, " cannot be indexed in 64 bits");
  }
  return states;
}

/// For a plan, results have a layout but no memory.
enum class Purpose { kPlan, kRun };

/// A call with several results, each of which is checked as a single one would be.
class Results {
 public:
  Results(std::string_view op, const SsdScanInputs& inputs, const TensorView* grad,
          const TensorView* grad_final_state, const Context& context, Purpose purpose)
      : op_(op),
        inputs_(inputs),
        grad_(grad),
        grad_final_state_(grad_final_state),
        context_(context),
        purpose_(purpose) {}

  Tensor add(std::string_view name, DType dtype, const Dims& shape,
             const std::optional<MutableTensorView>& out) {
    const ops::Call call(op_,
                         {{"grad", grad_},
                          {"grad_final_state", grad_final_state_},
                          {"x", &inputs_.x},
                          {"dt", &inputs_.dt},
                          {"A", &inputs_.A},
                          {"B", &inputs_.B},
                          {"C", &inputs_.C},
                          {"D", optional_view(inputs_.D)},
                          {"initial_state", optional_view(inputs_.initial_state)},
                          {"seq_idx", optional_view(inputs_.seq_idx)}},
                         {.dtype = dtype, .shape = shape, .out = out, .name = name}, context_);
    if (out && out->data() != nullptr) {
      for (const Input& other : std::span(outs_).first(out_count_)) {
        if (!core::overlap(*out, *other.view)) continue;
        fail(ErrorCode::kInvalidValue, {op_, name}, "must not overlap ", other.name);
      }
      outs_[out_count_++] = {name, &*out};
    }
    return purpose_ == Purpose::kRun ? call.obtain_result() : Tensor(call.layout());
  }

 private:
  std::string_view op_;
  const SsdScanInputs& inputs_;
  const TensorView* grad_;
  const TensorView* grad_final_state_;
  const Context& context_;
  Purpose purpose_;
  std::array<Input, 7> outs_{};  // At most a gradient for each input.
  std::size_t out_count_ = 0;
};

SsdScanResult check_forward(const SsdScanInputs& inputs, const SsdScanOptions& options,
                            const Context& context, Purpose purpose) {
  const Dims states = check_inputs(kForward, inputs);
  Results results(kForward, inputs, nullptr, nullptr, context, purpose);
  SsdScanResult result{results.add("out", inputs.x.dtype(), inputs.x.shape(), options.out), {}};
  if (options.return_final_state || options.final_state_out) {
    result.final_state =
        results.add("final_state_out", DType::kFloat32, states, options.final_state_out);
  }
  return result;
}

SsdScanGradients check_backward(const TensorView& grad, const SsdScanInputs& inputs,
                                const SsdScanBackwardOptions& options, const Context& context,
                                Purpose purpose) {
  const Dims states = check_inputs(kBackward, inputs);
  const TensorView* const grad_final_state = optional_view(options.grad_final_state);
  require_floats(kBackward, {"grad", &grad}, "(b, T, H, P)", inputs.x.shape());
  require_floats(kBackward, {"grad_final_state", grad_final_state}, "(b, H, P, N)", states);

  Results results(kBackward, inputs, &grad, grad_final_state, context, purpose);
  const auto gradient = [&](std::string_view name, const TensorView& input, const auto& out) {
    return results.add(name, input.dtype(), input.shape(), out);
  };
  const auto optional_gradient = [&](std::string_view name, const std::optional<TensorView>& input,
                                     const auto& out) -> std::optional<Tensor> {
    if (input) return gradient(name, *input, out);
    if (out) fail(ErrorCode::kInvalidValue, {kBackward, name}, "is for an input that was left out");
    return std::nullopt;
  };
  const SsdScanGradientViews& out = options.out;
  return {gradient("out.x", inputs.x, out.x),
          gradient("out.dt", inputs.dt, out.dt),
          gradient("out.A", inputs.A, out.A),
          gradient("out.B", inputs.B, out.B),
          gradient("out.C", inputs.C, out.C),
          optional_gradient("out.D", inputs.D, out.D),
          optional_gradient("out.initial_state", inputs.initial_state, out.initial_state)};
}

}  // namespace

Plan plan_ssd_scan(const SsdScanInputs& inputs, const SsdScanOptions& options,
                   const Context& context) {
  const SsdScanResult result = check_forward(inputs, options, context, Purpose::kPlan);
  return {result.y.dtype(), result.y.shape(),
          cpu::scratch_bytes(core::SsdScanProblem{kForward, inputs, result}, context)};
}

SsdScanResult ssd_scan(const SsdScanInputs& inputs, const SsdScanOptions& options,
                       const Context& context) {
  SsdScanResult result = check_forward(inputs, options, context, Purpose::kRun);
  cpu::run(core::SsdScanProblem{kForward, inputs, result}, core::with_free_threads(context));
  return result;
}

Plan plan_ssd_scan_backward(const TensorView& grad, const SsdScanInputs& inputs,
                            const SsdScanBackwardOptions& options, const Context& context) {
  const SsdScanGradients gradients = check_backward(grad, inputs, options, context, Purpose::kPlan);
  const core::SsdScanBackwardProblem problem{kBackward, grad, options.grad_final_state, inputs,
                                             gradients};
  return {gradients.x.dtype(), gradients.x.shape(), cpu::scratch_bytes(problem, context)};
}

SsdScanGradients ssd_scan_backward(const TensorView& grad, const SsdScanInputs& inputs,
                                   const SsdScanBackwardOptions& options, const Context& context) {
  SsdScanGradients gradients = check_backward(grad, inputs, options, context, Purpose::kRun);
  const core::SsdScanBackwardProblem problem{kBackward, grad, options.grad_final_state, inputs,
                                             gradients};
  cpu::run(problem, core::with_free_threads(context));
  return gradients;
}

}  // namespace segbin
