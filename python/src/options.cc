#include "options.h"

#include <array>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "numpy_arrays.h"
#include "torch_tensors.h"

namespace segbin::python {
namespace {

[[noreturn]] void refuse(const Argument& argument, ErrorCode code, const std::string& expected) {
  // reprlib, because a misplaced argument may be a list of millions.
  const nb::object shown =
      call_python(nb::module_::import_("reprlib").attr("repr"), argument.value);
  argument.refuse(code, "must be " + expected + ", got " + describe(shown));
}

// Empty unless `value` is a string. Lives as long as `value`.
std::string_view text_of(nb::handle value) {
  if (!PyUnicode_Check(value.ptr())) return {};
  Py_ssize_t size = 0;
  const char* const text = PyUnicode_AsUTF8AndSize(value.ptr(), &size);
  if (text == nullptr) throw nb::python_error();
  return {text, static_cast<std::size_t>(size)};
}

bool is_bool(nb::handle value) {
  if (PyLong_CheckExact(value.ptr())) return false;
  return PyBool_Check(value.ptr()) || numpy::is_bool_scalar(value) ||
         (torch::is_tensor(value) && torch::dtype_from(value.attr("dtype")) == DType::kBool);
}

// As a number, a masked array would give the value that it hides.
void refuse_if_masked(const Argument& argument) {
  if (PyLong_CheckExact(argument.value.ptr()) || !numpy::is_array(argument.value)) return;
  convert_in_python("as_numpy", argument.operation, argument.name, argument.value, "any");
}

std::int64_t integer_or_refuse(const Argument& argument, ErrorCode if_too_large,
                               const char* expected = "an integer") {
  if (is_bool(argument.value)) refuse(argument, ErrorCode::kInvalidDType, expected);
  refuse_if_masked(argument);
  int overflow = 0;
  const std::int64_t value = PyLong_AsLongLongAndOverflow(argument.value.ptr(), &overflow);
  if (overflow != 0) {
    refuse(argument, overflow > 0 ? if_too_large : ErrorCode::kInvalidValue, "within int64");
  }
  if (value == -1 && PyErr_Occurred() != nullptr) {
    if (PyErr_ExceptionMatches(PyExc_TypeError) == 0) throw nb::python_error();
    PyErr_Clear();
    refuse(argument, ErrorCode::kInvalidDType, expected);
  }
  return value;
}

Dims integers_or_refuse(const Argument& argument, const char* expected, ErrorCode if_too_large) {
  PyObject* const value = argument.value.ptr();
  if (!PyTuple_Check(value) && !PyList_Check(value)) {
    return {integer_or_refuse(argument, if_too_large, expected)};
  }
  argument.require_supported_rank(nb::len(argument.value));
  Dims dims;
  for (const nb::handle item : argument.value) {
    dims.push_back(
        integer_or_refuse({argument.operation, argument.name, item}, if_too_large, expected));
  }
  return dims;
}

Reduce reduce_among(std::span<const Reduce> choices, const Argument& argument) {
  const std::string_view text = text_of(argument.value);
  for (const Reduce reduce : choices) {
    if (name_of(reduce) == text) return reduce;
  }
  std::string names;
  for (const Reduce reduce : choices) {
    if (!names.empty()) names += reduce == choices.back() ? " or " : ", ";
    names.append("'").append(name_of(reduce)).append("'");
  }
  refuse(argument, ErrorCode::kInvalidValue, names);
}

}  // namespace

std::int64_t to_integer(const Argument& argument) {
  return integer_or_refuse(argument, ErrorCode::kInvalidValue);
}

std::int64_t to_size(const Argument& argument) {
  return integer_or_refuse(argument, ErrorCode::kOutOfMemory);
}

bool to_flag(const Argument& argument) {
  PyObject* const value = argument.value.ptr();
  if (!PyLong_Check(value) && !numpy::is_bool_scalar(value)) {
    refuse(argument, ErrorCode::kInvalidDType, "True or False");
  }
  return PyObject_IsTrue(value) == 1;
}

DType to_dtype(const Argument& argument) {
  if (const auto dtype = dtype_named(text_of(argument.value))) return *dtype;
  if (const auto dtype = torch::dtype_from(argument.value)) return *dtype;
  if (const auto dtype = numpy::dtype_from(argument.value)) return *dtype;
  refuse(argument, ErrorCode::kInvalidDType, "a supported bool, integer or float dtype");
}

Precision to_precision(const Argument& argument) {
  if (text_of(argument.value) == "hifloat32") return Precision::kHiFloat32;
  if (const auto precision = precision_of(to_dtype(argument))) return *precision;
  refuse(argument, ErrorCode::kInvalidDType, "a float dtype or 'hifloat32'");
}

OutOfRange to_out_of_range(const Argument& argument) {
  const std::string_view text = text_of(argument.value);
  if (text == "raise") return OutOfRange::kRaise;
  if (text == "drop") return OutOfRange::kDrop;
  refuse(argument, ErrorCode::kInvalidValue, "'raise' or 'drop'");
}

Reduce to_reduce(const Argument& argument) { return reduce_among(all_reductions(), argument); }

Reduce to_aggregation(const Argument& argument) {
  return reduce_among(std::array{Reduce::kSum, Reduce::kMean, Reduce::kMax, Reduce::kMin},
                      argument);
}

Axes to_axes(const Argument& argument) {
  if (argument.value.is_none()) return Axes::all();
  return Axes(integers_or_refuse(argument, "an integer, a tuple of integers or None",
                                 ErrorCode::kInvalidValue));
}

Dims to_shape(const Argument& argument) {
  return integers_or_refuse(argument, "an integer or a tuple of integers", ErrorCode::kOutOfMemory);
}

nb::object to_tuple(const Dims& dims) {
  return tuple_of(dims.size(),
                  [&](std::size_t axis) { return nb::int_(dims[static_cast<int>(axis)]); });
}

nb::object tuple_or_none(const std::optional<Dims>& dims) {
  return dims ? to_tuple(*dims) : nb::none();
}

Scalar to_scalar(const Argument& argument) {
  refuse_if_masked(argument);
  if (torch::carries_derivative(argument.value)) {
    argument.refuse(ErrorCode::kInvalidValue,
                    "must not need a gradient, as it would get none; detach it, or put it in the "
                    "empty segments with torch.where");
  }
  int overflow = 0;
  const std::int64_t whole = PyLong_AsLongLongAndOverflow(argument.value.ptr(), &overflow);
  if (overflow == 0 && PyErr_Occurred() == nullptr) return whole;
  PyErr_Clear();
  const double real = PyFloat_AsDouble(argument.value.ptr());
  // An integer just below int64's range rounds to its minimum, and would be accepted as that.
  if (overflow < 0 && real == -0x1p63) refuse(argument, ErrorCode::kInvalidValue, "within int64");
  if (PyErr_Occurred() == nullptr) return real;
  PyErr_Clear();
  refuse(argument, ErrorCode::kInvalidDType, "a real number");
}

double to_real(const Argument& argument) {
  return std::visit([](auto number) { return static_cast<double>(number); }, to_scalar(argument));
}

Fractions to_fractions(const Argument& argument) {
  if (argument.value.is_none()) return {};
  if (!nb::cast<bool>(convert_in_python("has_items", argument.value))) return to_real(argument);
  std::vector<double> fractions;
  for (const nb::handle item : argument.value) {
    fractions.push_back(to_real({argument.operation, argument.name, item}));
  }
  return fractions;
}

}  // namespace segbin::python
