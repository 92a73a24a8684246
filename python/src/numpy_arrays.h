// NumPy arrays, through NumPy's C API: the buffer protocol and DLPack are several times slower,
// and between them miss bfloat16, byte order and unaligned strides.
#pragma once

#include <optional>

#include "argument.h"
#include "segbin/tensor.h"

namespace segbin::python::numpy {

/// Must precede the other functions.
void import_api();

bool is_array(nb::handle value);
/// False for subclasses, which may give the elements another meaning.
bool is_plain_array(nb::handle value);
bool is_writable(nb::handle array);
bool is_bool_scalar(nb::handle value);

TensorView view(const Argument& array);

/// What `numpy.dtype(value)` names, if segbin has that dtype.
std::optional<DType> dtype_from(nb::handle value);

/// An array over the dense `view`, which keeps `owner` of that memory alive.
nb::object borrow(const TensorView& view, nb::object owner);

/// An array with the elements of a result that the library has allocated.
nb::object adopt(const char* operation, const Tensor& result);

}  // namespace segbin::python::numpy
