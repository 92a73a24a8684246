#pragma once

#include "argument.h"
#include "segbin/error.h"

namespace segbin::python {

/// The built-in exception that stands for `error`, with its fields as attributes.
nb::object exception_for(const Error& error);

/// Raises `error` from `cause`, as Python's `raise ... from` does.
[[noreturn]] void raise_from(const Error& error, const nb::python_error& cause);

/// Makes every `Error` that leaves the module such an exception.
void translate_errors();

}  // namespace segbin::python
