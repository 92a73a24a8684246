#pragma once

#include <nanobind/ndarray.h>

#include <optional>
#include <vector>

#include "argument.h"
#include "numpy_arrays.h"
#include "segbin/execution.h"
#include "segbin/tensor.h"
#include "torch_tensors.h"

namespace segbin::python {

template <typename Function>
auto without_gil(const Function& function) {
  const nb::gil_scoped_release unlocked;
  return function();
}

/// Stands for an array that has a dtype and a shape but no elements, as torch's tracers make.
struct Placeholder {
  TensorView view;
};

/// One call from Python. It turns arguments into views, keeps their memory alive, and returns the
/// result as a tensor if any argument was one and as a NumPy array otherwise. Given a
/// `Placeholder`, it only checks the arguments and returns the name of the result's dtype.
class Call {
 public:
  explicit Call(const char* operation) : operation_(operation) { torch::adopt_thread_setting(); }

  Argument argument(const char* name, nb::handle value) const { return {operation_, name, value}; }

  /// `list_kind` is the `ListKind` of `segbin._arrays`: what dtype a list takes.
  TensorView input(const char* name, nb::handle value, const char* list_kind);
  std::optional<TensorView> optional_input(const char* name, nb::handle value,
                                           const char* list_kind);
  /// For an argument that the host must read. It copies a CUDA tensor, and so waits for the GPU.
  TensorView host_input(const char* name, nb::handle value, const char* list_kind);

  const char* operation() const { return operation_; }
  /// The first argument that is a tensor, if any.
  nb::handle tensor_argument() const { return tensor_argument_; }
  bool has_placeholder() const { return has_placeholder_; }
  /// For CUDA tensors it holds torch's current stream and its allocator.
  const Context& context() const { return context_; }

  /// Points `destination` at the memory for the result, and calls `compute()` without the GIL.
  template <typename PlanFunction, typename ComputeFunction>
  nb::object run(nb::handle out, std::optional<MutableTensorView>& destination,
                 const PlanFunction& plan, const ComputeFunction& compute) {
    if (has_placeholder_) return dtype_name(plan());
    if (!out.is_none()) {
      destination = output(out);
      without_gil(compute);
      if (torch::is_tensor(out)) torch::mark_written(out);
      return nb::borrow(out);
    }
    if (!tensor_argument_) return numpy::adopt(operation_, without_gil(compute));

    const Plan planned = plan();
    nb::object result = torch::allocate(operation_, tensor_argument_, planned);
    destination = torch::view_of_new(result, planned);
    without_gil(compute);
    return result;
  }

 private:
  static nb::object dtype_name(const Plan& plan);
  TensorView tensor_input(const char* name, nb::handle tensor);
  MutableTensorView output(nb::handle value);
  TensorView dlpack_view(const Argument& capsule);
  nb::handle keep(nb::object converted);

  const char* operation_;
  nb::handle tensor_argument_;
  bool has_placeholder_ = false;
  std::optional<torch::ScratchAllocator> allocator_;
  Context context_;
  // Both stay empty, and so off the heap, for plain arrays and CPU tensors.
  std::vector<nb::object> converted_;
  std::vector<nb::ndarray<nb::ro>> imported_;
};

}  // namespace segbin::python
