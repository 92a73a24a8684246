#include "dispatch.h"

#include <nanobind/stl/variant.h>

#include <algorithm>

#include "define.h"
#include "groupings.h"
#include "invocation.h"
#include "options.h"

namespace segbin::python {
namespace {

using nb::handle;

bool is_list(handle value) {
  return PyList_Check(value.ptr()) || PyTuple_Check(value.ptr()) || PyRange_Check(value.ptr());
}

/// Whether only torch can read the tensors of `grouping`.
bool is_traced(handle grouping) {
  if (!checked_of(grouping).is_none()) return false;
  const nb::object offsets = grouping.attr("_arrays")[0];
  return !torch::is_plain(offsets) || !torch::is_on_cpu(offsets);
}

nb::object to_dtype_name(const Argument& dtype) { return to_str(name_of(to_dtype(dtype))); }

nb::object to_out_of_range_name(const Argument& policy) {
  return to_str(to_out_of_range(policy) == OutOfRange::kDrop ? "drop" : "raise");
}

nb::object to_reduce_name(const Argument& reduce) { return to_str(name_of(to_reduce(reduce))); }

nb::object to_axes_tuple(const Argument& axis) { return tuple_or_none(to_axes(axis).listed()); }

template <auto kConvert>
auto convert(handle operation, handle name, handle value) {
  return kConvert({nb::cast<const char*>(operation), nb::cast<const char*>(name), value});
}

// The dispatcher's schemas would take True for 1 and word their errors differently, so arguments on
// their way to it are converted here too.
template <auto kConvert>
void define_converter(nb::module_& module, const char* name) {
  define(module, name, convert<kConvert>, "operation", "name", "value");
}

}  // namespace

Need torch_needs(const nb::tuple& arrays) {
  bool has_tensor = false;
  bool has_cuda_tensor = false;
  bool has_other = false;
  bool requires_grad = false;
  for (const handle array : arrays) {
    if (array.is_none()) continue;
    if (!torch::is_tensor(array)) {
      if (!is_grouping(array)) {
        has_other = true;
      } else if (is_traced(array)) {
        return Need::kOperator;
      }
      continue;
    }
    has_tensor = true;
    if (!torch::is_plain(array)) return Need::kOperator;
    if (!torch::is_on_cpu(array)) {
      if (!torch::is_on_cuda(array)) return Need::kOperator;
      has_cuda_tensor = true;
    }
    requires_grad = requires_grad || torch::requires_grad(array);
  }
  if (has_cuda_tensor && std::any_of(arrays.begin(), arrays.end(), is_list)) return Need::kOperator;
  if (has_tensor && torch::is_observed()) return Need::kOperator;
  if (requires_grad && torch::is_grad_enabled()) {
    return has_other || torch::is_profiled() ? Need::kOperator : Need::kGradient;
  }
  return has_other ? Need::kConversion : Need::kNothing;
}

void define_dispatch(nb::module_& module) {
  nb::class_<Placeholder>(module, "Placeholder")
      .def(
          "__init__",
          [](Placeholder* self, handle dtype, handle shape) {
            new (self) Placeholder{{nullptr, to_dtype({"segbin", "a tensor's dtype", dtype}),
                                    to_shape({"segbin", "a tensor", shape})}};
          },
          nb::arg("dtype"), nb::arg("shape"));
  module.attr("NEEDS_GRADIENT") = static_cast<int>(Need::kGradient);
  module.attr("NEEDS_OPERATOR") = static_cast<int>(Need::kOperator);
  module.def("torch_needs",
             [](const nb::tuple& arrays) { return static_cast<int>(torch_needs(arrays)); });
  module.def("is_plain_tensor",
             [](handle value) { return torch::is_tensor(value) && torch::is_plain(value); });
  define_converter<to_size>(module, "to_size");
  define_converter<to_integer>(module, "to_integer");
  define_converter<to_scalar>(module, "to_scalar");
  define_converter<to_flag>(module, "to_flag");
  define_converter<to_dtype_name>(module, "to_dtype_name");
  define_converter<to_out_of_range_name>(module, "to_out_of_range");
  define_converter<to_reduce_name>(module, "to_reduce");
  define_converter<to_axes_tuple>(module, "to_axes");
}

}  // namespace segbin::python
