#include "reduction_passes.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <string>

#include "dispatch.h"
#include "torch_tensors.h"

namespace segbin::python {
namespace {

using nb::handle;
using small::Reduction;

Reduction reduction_named(const std::string& name) {
  if (name == "bincount") return Reduction::kBincount;
  if (name == "sum") return Reduction::kSum;
  if (name == "mean") return Reduction::kMean;
  return name == "max" ? Reduction::kMax : Reduction::kMin;
}

}  // namespace

ReductionPasses::ReductionPasses(handle description)
    : reduction_(reduction_named(field<std::string>(description, "name"))),
      data_(field<Place>(description, "data")),
      ids_(field<Place>(description, "ids")),
      count_(field<Place>(description, "size")),
      axis_(field<Place>(description, "axis")),
      out_of_range_(field<Place>(description, "out_of_range")),
      least_count_(field<std::optional<Place>>(description, "least_size")),
      fill_(field<std::optional<Place>>(description, "fill")),
      is_fill_optional_(field<bool>(description, "is_fill_optional")),
      defaults_(field<decltype(defaults_)>(description, "defaults")),
      backward_kernel_(description.attr("backward")) {}

bool ReductionPasses::has_defaults(Values values) const {
  return std::ranges::all_of(defaults_,
                             [&](const auto& at) { return at.second.is(values[at.first]); });
}

nb::object ReductionPasses::forward(Values arguments) const {
  if (!has_defaults(arguments)) return {};
  const bool has_fill = fill_ && !(is_fill_optional_ && arguments[*fill_] == Py_None);
  return small::forward({.reduction = reduction_,
                         .ids = arguments[ids_],
                         .axis = arguments[axis_],
                         .data = arguments[data_],
                         .count = arguments[count_],
                         .least_count = least_count_ ? arguments[*least_count_] : nullptr,
                         .fill = has_fill ? arguments[*fill_] : nullptr,
                         .out_of_range = arguments[out_of_range_]});
}

nb::object ReductionPasses::backward(Values values, handle grad) const {
  if (!has_defaults(values) || torch::is_observed() ||
      (torch::requires_grad(grad) && torch::is_grad_enabled())) {
    return {};
  }
  const handle ids = values[ids_];
  const handle index = values.back();
  const handle shape = item(values[data_], 1);
  // Among several axes the bins come last, where segments would come first.
  const bool is_like_a_sum =
      reduction_ != Reduction::kBincount || (nb::len(shape) == 1 && field<int>(grad, "ndim") == 1);
  if (!is_like_a_sum) return {};
  if (nb::object gradient = small::backward({reduction_, ids, values[axis_]}, grad, index, shape)) {
    return gradient;
  }
  if (torch_needs(nb::make_tuple(grad, ids, index)) != Need::kNothing) return {};
  nb::object gradient =
      call_python(backward_kernel_, grad, ids, index, handle(values[axis_]), shape);
  return gradient.is_none() ? nb::object() : gradient;
}

}  // namespace segbin::python
