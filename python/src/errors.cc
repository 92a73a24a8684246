#include "errors.h"

#include <exception>
#include <string_view>

#include "options.h"

namespace segbin::python {
namespace {

nb::handle type_for(ErrorCode code) {
  switch (code) {
    case ErrorCode::kInvalidDType:
      return PyExc_TypeError;
    case ErrorCode::kOutOfMemory:
      return PyExc_MemoryError;
    case ErrorCode::kDeviceFailure:
      return PyExc_RuntimeError;
    case ErrorCode::kInvalidShape:
    case ErrorCode::kInvalidValue:
    case ErrorCode::kIdOutOfRange:
    case ErrorCode::kCountOverflow:
    case ErrorCode::kWorkspaceTooSmall:
    case ErrorCode::kInvalidDevice:
      break;
  }
  return PyExc_ValueError;
}

// A message may quote the environment, which can hold any bytes.
nb::object text_or_none(std::string_view text) {
  if (text.empty()) return nb::none();
  nb::object decoded =
      nb::steal(PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "replace"));
  if (!decoded) throw nb::python_error();
  return decoded;
}

void set_current(const nb::object& exception) {
  PyErr_SetObject(exception.type().ptr(), exception.ptr());
}

nb::object exception_for(const Error& error, nb::handle type) {
  nb::object exception = type(text_or_none(error.what()));
  exception.attr("function") = text_or_none(error.function());
  exception.attr("argument") = text_or_none(error.argument());
  exception.attr("position") = tuple_or_none(error.position());
  exception.attr("problem") = text_or_none(error.fields().problem);
  return exception;
}

}  // namespace

void refuse_as_torch_does(const Argument& tensor, const std::string& problem) {
  const Error error(ErrorCode::kInvalidValue,
                    {tensor.operation, tensor.name, std::nullopt, problem});
  set_current(exception_for(error, PyExc_RuntimeError));
  throw nb::python_error();
}

void raise_from(const Error& error, const nb::python_error& cause, nb::handle type) {
  const nb::object exception = exception_for(error, type ? type : type_for(error.code()));
  exception.attr("__cause__") = cause.value();
  set_current(exception);
  throw nb::python_error();
}

void raise_in_python(const std::exception_ptr& thrown) {
  // nanobind translates only what leaves one of its own functions.
  const nb::object rethrow = nb::cpp_function([&thrown] { std::rethrow_exception(thrown); });
  Py_XDECREF(PyObject_CallNoArgs(rethrow.ptr()));
}

void translate_errors() {
  nb::register_exception_translator([](const std::exception_ptr& thrown, void* /*payload*/) {
    try {
      std::rethrow_exception(thrown);
    } catch (const Error& error) {
      set_current(exception_for(error, type_for(error.code())));
    }
  });
}

}  // namespace segbin::python
