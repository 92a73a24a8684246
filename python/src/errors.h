#pragma once

#include <exception>
#include <string>

#include "argument.h"
#include "segbin/error.h"

namespace segbin::python {

/// Raises `RuntimeError`, as torch's own operators do for a tensor in the wrong state.
[[noreturn]] void refuse_as_torch_does(const Argument& tensor, const std::string& problem);

/// Raises `error` from `cause`, as Python's `raise ... from` does. A `type` replaces the usual one.
[[noreturn]] void raise_from(const Error& error, const nb::python_error& cause,
                             nb::handle type = {});

/// Does for a function that is bound by hand what nanobind does with an exception.
void raise_in_python(const std::exception_ptr& thrown);

/// Makes every `Error` that leaves the module a built-in exception, with its fields as attributes.
void translate_errors();

}  // namespace segbin::python
