// The functions of Mamba-2.
#include <optional>
#include <vector>

#include "define.h"
#include "invocation.h"
#include "operators.h"
#include "options.h"
#include "segbin/exp_segsum.h"
#include "segbin/ssd_scan.h"

namespace segbin::python {
namespace {

using nb::handle;
using Tensors = std::vector<std::optional<Tensor>>;

nb::object call_exp_segsum(handle x_object, handle out) {
  Invocation call("exp_segsum");
  const TensorView x = call.input("x", x_object, "float");
  ExpSegsumOptions options;
  return call.run(
      out, options.out, [&] { return plan_exp_segsum(x, options, call.context()); },
      [&] { return exp_segsum(x, options, call.context()); });
}

nb::object call_exp_segsum_backward(handle grad_object, handle y_object, handle out) {
  Invocation call("exp_segsum_backward");
  const TensorView grad = call.input("grad", grad_object, "float");
  const TensorView y = call.input("y", y_object, "float");
  ExpSegsumOptions options;
  return call.run(
      out, options.out, [&] { return plan_exp_segsum_backward(grad, y, options, call.context()); },
      [&] { return exp_segsum_backward(grad, y, options, call.context()); });
}

struct Result {
  /// Has the result's dtype and shape, if there is a result.
  std::optional<TensorView> model;
  std::optional<MutableTensorView>* destination;
};

/// As `Invocation::run`, for arguments that have been checked. It gives a tuple, with None for each
/// result that was not asked for.
template <typename Compute>
nb::object run(const Invocation& call, const std::vector<Result>& results, const Compute& compute) {
  nb::list arrays;
  if (call.has_placeholder()) {
    for (const Result& result : results) {
      arrays.append(result.model ? to_str(name_of(result.model->dtype())) : nb::none());
    }
    return nb::tuple(arrays);
  }
  if (!call.tensor_argument()) {
    for (const std::optional<Tensor>& result : without_gil(compute)) {
      arrays.append(result ? numpy::adopt(call.operation(), *result) : nb::none());
    }
    return nb::tuple(arrays);
  }
  for (const auto& [model, destination] : results) {
    arrays.append(model ? call.allocate({model->dtype(), model->shape(), 0}, *destination)
                        : nb::none());
  }
  without_gil(compute);
  return nb::tuple(arrays);
}

SsdScanInputs read_inputs(Invocation& call, handle x, handle dt, handle A, handle B, handle C,
                          handle D, handle initial_state, handle seq_idx) {
  return {call.input("x", x, "float32"),
          call.input("dt", dt, "float32"),
          call.input("A", A, "float32"),
          call.input("B", B, "float32"),
          call.input("C", C, "float32"),
          call.optional_input("D", D, "float32"),
          call.optional_input("initial_state", initial_state, "float32"),
          call.optional_input("seq_idx", seq_idx, "ids")};
}

nb::object call_ssd_scan(handle x, handle dt, handle A, handle B, handle C, handle D,
                         handle initial_state, handle return_final_state, handle seq_idx) {
  Invocation call("ssd_scan");
  const SsdScanInputs inputs = read_inputs(call, x, dt, A, B, C, D, initial_state, seq_idx);
  SsdScanOptions options{to_flag(call.argument("return_final_state", return_final_state))};
  const Dims y = plan_ssd_scan(inputs, options, call.context()).shape;
  std::optional<TensorView> state;
  if (options.return_final_state) {
    state.emplace(nullptr, DType::kFloat32, Dims{y[0], y[2], y[3], inputs.B.shape()[3]});
  }
  return run(call, {{inputs.x, &options.out}, {state, &options.final_state_out}}, [&] {
    const SsdScanResult result = ssd_scan(inputs, options, call.context());
    return Tensors{result.y, result.final_state};
  });
}

nb::object call_ssd_scan_backward(handle grad, handle x, handle dt, handle A, handle B, handle C,
                                  handle D, handle initial_state, handle grad_final_state,
                                  handle seq_idx) {
  Invocation call("ssd_scan_backward");
  const TensorView grad_y = call.input("grad", grad, "float32");
  const SsdScanInputs inputs = read_inputs(call, x, dt, A, B, C, D, initial_state, seq_idx);
  SsdScanBackwardOptions options{
      call.optional_input("grad_final_state", grad_final_state, "float32")};
  plan_ssd_scan_backward(grad_y, inputs, options, call.context());
  SsdScanGradientViews& out = options.out;
  const std::vector<Result> results{{inputs.x, &out.x},
                                    {inputs.dt, &out.dt},
                                    {inputs.A, &out.A},
                                    {inputs.B, &out.B},
                                    {inputs.C, &out.C},
                                    {inputs.D, &out.D},
                                    {inputs.initial_state, &out.initial_state}};
  return run(call, results, [&] {
    const SsdScanGradients d = ssd_scan_backward(grad_y, inputs, options, call.context());
    return Tensors{d.x, d.dt, d.A, d.B, d.C, d.D, d.initial_state};
  });
}

}  // namespace

void define_scans(nb::module_& module) {
  define(module, "exp_segsum", call_exp_segsum, "x", "out");
  define(module, "exp_segsum_backward", call_exp_segsum_backward, "grad", "y", "out");
  define(module, "ssd_scan", call_ssd_scan, "x", "dt", "A", "B", "C", "D", "initial_state",
         "return_final_state", "seq_idx");
  define(module, "ssd_scan_backward", call_ssd_scan_backward, "grad", "x", "dt", "A", "B", "C", "D",
         "initial_state", "grad_final_state", "seq_idx");
}

}  // namespace segbin::python
