#pragma once

#include <nanobind/nanobind.h>

namespace segbin::python {

/// Adds `function` to `module`, with a name for each parameter. It lets None through as any
/// argument, to mean "absent" or to get an error that names it.
template <typename Result, typename... Parameters, typename... Names>
void define(nanobind::module_& module, const char* name, Result (*function)(Parameters...),
            Names... parameters) {
  static_assert(sizeof...(Names) == sizeof...(Parameters));
  module.def(name, function, nanobind::arg(parameters).none()...);
}

}  // namespace segbin::python
