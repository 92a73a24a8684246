#pragma once

#include <nanobind/nanobind.h>

#include "gil.h"

namespace segbin::python {

/// Adds `function` to `module`, with a name for each parameter. It lets None through as any
/// argument, to mean "absent" or to get an error that names it.
template <typename Result, typename... Parameters, typename... Names>
void define(nanobind::module_& module, const char* name, Result (*function)(Parameters...),
            Names... parameters) {
  static_assert(sizeof...(Names) == sizeof...(Parameters));
  const auto guarded = [function](Parameters... values) {
    return or_sleep_at_exit([&] { return function(values...); });
  };
  module.def(name, guarded, nanobind::arg(parameters).none()...);
}

}  // namespace segbin::python
