#pragma once

#include <nanobind/ndarray.h>

#include <optional>
#include <span>
#include <vector>

#include "argument.h"
#include "gil.h"
#include "numpy_arrays.h"
#include "options.h"
#include "segbin/execution.h"
#include "segbin/tensor.h"
#include "torch_tensors.h"

namespace segbin::python {

/// Stands for an array that has a dtype and a shape but no elements, as torch's tracers make.
struct Placeholder {
  TensorView view;
};

/// One call from Python. It turns arguments into views, keeps their memory alive, and returns the
/// result as a tensor if any argument was one and as a NumPy array otherwise. Given a
/// `Placeholder`, it only checks the arguments and returns the name of each result's dtype.
class Invocation {
 public:
  explicit Invocation(const char* operation) : operation_(operation) {
    torch::adopt_thread_setting();
  }

  Argument argument(const char* name, nb::handle value) const { return {operation_, name, value}; }

  /// `list_kind` is the `ListKind` of `segbin._arrays`: what dtype a list takes.
  TensorView input(const char* name, nb::handle value, const char* list_kind);
  std::optional<TensorView> optional_input(const char* name, nb::handle value,
                                           const char* list_kind);
  /// As `input`, but the elements of a masked array or a column may be missing. If any is, it sets
  /// `missing` to where they are.
  TensorView input_with_gaps(const char* name, nb::handle value, const char* list_kind,
                             std::optional<TensorView>& missing);
  /// For an argument that the host must read. It copies a CUDA tensor, and so waits for the GPU.
  TensorView host_input(const char* name, nb::handle value, const char* list_kind);
  /// For an array that the call writes.
  MutableTensorView output(nb::handle value);

  const char* operation() const { return operation_; }
  /// The first argument that is a tensor, if any.
  nb::handle tensor_argument() const { return tensor_argument_; }
  bool has_placeholder() const { return has_placeholder_; }
  /// For CUDA tensors it holds torch's current stream and its allocator.
  const Context& context() const { return context_; }

  /// Calls `function()` without the GIL. An error of the library's then names this operation, and
  /// not the function that serves it.
  template <typename Function>
  auto compute(const Function& function) const {
    return labelled([&] { return without_gil(function); });
  }

  /// Points `destination` at the memory for the result, and computes it.
  template <typename PlanFunction, typename ComputeFunction>
  nb::object run(nb::handle out, std::optional<MutableTensorView>& destination,
                 const PlanFunction& plan, const ComputeFunction& function) {
    if (has_placeholder_) return to_str(name_of(labelled(plan).dtype));
    if (!out.is_none()) {
      destination = output(out);
      compute(function);
      if (torch::is_tensor(out)) torch::mark_written(out);
      return nb::borrow(out);
    }
    if (!tensor_argument_) return numpy::adopt(operation_, compute(function));

    nb::object result = allocate(labelled(plan), destination);
    compute(function);
    return result;
  }

  /// As `run`. With `return_index`, it also points `options.index` at a new array, and returns
  /// both.
  template <typename Options, typename PlanFunction, typename ComputeFunction>
  nb::object run_indexed(nb::handle out, nb::handle return_index, Options& options,
                         const PlanFunction& plan, const ComputeFunction& function) {
    if (!to_flag(argument("return_index", return_index)))
      return run(out, options.out, plan, function);
    if (!out.is_none()) options.out = output(out);
    const Plan planned = labelled(plan);
    const auto run_as_planned = [&] {
      return run(
          out, options.out, [&] { return planned; }, function);
    };
    if (has_placeholder_) return nb::make_tuple(run_as_planned(), "int64");
    if (tensor_argument_) {
      const nb::object index =
          allocate({DType::kInt64, planned.shape, 0, planned.device}, options.index);
      return nb::make_tuple(run_as_planned(), index);
    }
    const Tensor index = labelled([&] { return Tensor(DType::kInt64, planned.shape); });
    options.index = index;
    const nb::object result = run_as_planned();
    return nb::make_tuple(result, numpy::adopt(operation_, index));
  }

  /// As `run`, for a tuple of new results.
  template <typename PlanFunction, typename ComputeFunction>
  nb::object run_several(std::span<Statistic> statistics, const PlanFunction& plan,
                         const ComputeFunction& function) {
    nb::list results;
    if (!tensor_argument_) {
      for (const Tensor& result : compute(function))
        results.append(numpy::adopt(operation_, result));
      return nb::tuple(results);
    }
    const std::vector<Plan> plans = compute(plan);
    for (std::size_t i = 0; i < plans.size(); ++i) {
      results.append(allocate(plans[i], statistics[i].out));
    }
    compute(function);
    return nb::tuple(results);
  }

  /// A new tensor beside the arguments, at which it points `destination`.
  nb::object allocate(const Plan& plan, std::optional<MutableTensorView>& destination) const;

 private:
  template <typename Function>
  auto labelled(const Function& function) const {
    try {
      return function();
    } catch (const Error& error) {
      throw_as_own(error);
    }
  }

  [[noreturn]] void throw_as_own(const Error& error) const;
  TensorView tensor_input(const char* name, nb::handle tensor);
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
