#include "ssd_scan.h"

#include <optional>
#include <vector>

#include "call.h"
#include "options.h"
#include "segbin/ssd_scan.h"

namespace segbin::python {
namespace {

using nb::handle;
using Tensors = std::vector<std::optional<Tensor>>;

struct Result {
  /// Has the result's dtype and shape, if there is a result.
  std::optional<TensorView> model;
  std::optional<MutableTensorView>* destination;
};

/// As `Call::run`, for arguments that have been checked.
template <typename Compute>
nb::object run(const Call& call, const std::vector<Result>& results, const Compute& compute) {
  if (call.has_placeholder()) return nb::none();
  nb::list arrays;
  if (!call.tensor_argument()) {
    for (const std::optional<Tensor>& result : without_gil(compute)) {
      arrays.append(result ? numpy::adopt(call.operation(), *result) : nb::none());
    }
    return nb::tuple(arrays);
  }
  for (const auto& [model, destination] : results) {
    nb::object tensor = nb::none();
    if (model) {
      const Plan plan{model->dtype(), model->shape(), 0};
      tensor = torch::allocate(call.operation(), call.tensor_argument(), plan);
      *destination = torch::view_of_new(tensor, plan);
    }
    arrays.append(tensor);
  }
  without_gil(compute);
  return nb::tuple(arrays);
}

SsdScanInputs read_inputs(Call& call, handle x, handle dt, handle A, handle B, handle C, handle D,
                          handle initial_state) {
  return {call.input("x", x, "float32"),
          call.input("dt", dt, "float32"),
          call.input("A", A, "float32"),
          call.input("B", B, "float32"),
          call.input("C", C, "float32"),
          call.optional_input("D", D, "float32"),
          call.optional_input("initial_state", initial_state, "float32")};
}

}  // namespace

nb::object call_ssd_scan(handle x, handle dt, handle A, handle B, handle C, handle D,
                         handle initial_state, handle return_final_state) {
  Call call("ssd_scan");
  const SsdScanInputs inputs = read_inputs(call, x, dt, A, B, C, D, initial_state);
  SsdScanOptions options{to_flag(call.argument("return_final_state", return_final_state))};
  const Dims y = plan_ssd_scan(inputs, options).shape;
  std::optional<TensorView> state;
  if (options.return_final_state) {
    state.emplace(nullptr, DType::kFloat32, Dims{y[0], y[2], y[3], inputs.B.shape()[3]});
  }
  return run(call, {{inputs.x, &options.out}, {state, &options.final_state_out}}, [&] {
    const SsdScanResult result = ssd_scan(inputs, options);
    return Tensors{result.y, result.final_state};
  });
}

nb::object call_ssd_scan_backward(handle grad, handle x, handle dt, handle A, handle B, handle C,
                                  handle D, handle initial_state, handle grad_final_state) {
  Call call("ssd_scan_backward");
  const TensorView grad_y = call.input("grad", grad, "float32");
  const SsdScanInputs inputs = read_inputs(call, x, dt, A, B, C, D, initial_state);
  SsdScanBackwardOptions options{
      call.optional_input("grad_final_state", grad_final_state, "float32")};
  plan_ssd_scan_backward(grad_y, inputs, options);
  SsdScanGradientViews& out = options.out;
  const std::vector<Result> results{{inputs.x, &out.x},
                                    {inputs.dt, &out.dt},
                                    {inputs.A, &out.A},
                                    {inputs.B, &out.B},
                                    {inputs.C, &out.C},
                                    {inputs.D, &out.D},
                                    {inputs.initial_state, &out.initial_state}};
  return run(call, results, [&] {
    const SsdScanGradients d = ssd_scan_backward(grad_y, inputs, options);
    return Tensors{d.x, d.dt, d.A, d.B, d.C, d.D, d.initial_state};
  });
}

}  // namespace segbin::python
