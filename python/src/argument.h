#pragma once

#include <nanobind/nanobind.h>

#include <optional>
#include <string>
#include <string_view>

#include "gil.h"
#include "segbin/dims.h"
#include "segbin/dtype.h"
#include "segbin/error.h"

namespace segbin::python {

namespace nb = nanobind;

/// Python's `str(value)`.
inline std::string describe(nb::handle value) { return nb::str(value).c_str(); }

inline nb::object to_str(std::string_view text) { return nb::str(text.data(), text.size()); }

/// A name that is quick to look up, and is never released.
inline nb::handle intern(const char* text) { return PyUnicode_InternFromString(text); }

/// Its items are `item_at(place)`.
template <typename ItemAt>
nb::tuple tuple_of(std::size_t size, const ItemAt& item_at) {
  auto tuple = nb::steal<nb::tuple>(PyTuple_New(static_cast<Py_ssize_t>(size)));
  if (!tuple.is_valid()) throw nb::python_error();
  for (std::size_t place = 0; place < size; ++place) {
    PyTuple_SetItem(tuple.ptr(), static_cast<Py_ssize_t>(place),
                    nb::borrow(item_at(place)).release().ptr());
  }
  return tuple;
}

/// `tuple[place]`, for a tuple that is known to be long enough.
inline nb::handle item(nb::handle tuple, std::size_t place) {
  return PyTuple_GetItem(tuple.ptr(), static_cast<Py_ssize_t>(place));
}

/// Calls a function of `segbin._arrays`, which converts the rarer forms of array.
template <typename... Arguments>
nb::object convert_in_python(const char* name, const Arguments&... arguments) {
  return call_python(nb::module_::import_("segbin._arrays").attr(name), arguments...);
}

/// A Python argument, with the names that an error about it must give.
struct Argument {
  const char* operation;
  const char* name;
  nb::handle value;

  /// Throws "operation: name problem".
  [[noreturn]] void refuse(ErrorCode code, const std::string& problem) const {
    throw Error(code, {operation, name, std::nullopt, problem});
  }

  [[noreturn]] void refuse_dtype(nb::handle dtype) const {
    refuse(ErrorCode::kInvalidDType,
           "must hold bools, integers or floats of a supported dtype, got " + describe(dtype));
  }

  void require_supported_rank(std::size_t rank) const {
    if (rank <= kMaxRank) return;
    refuse(ErrorCode::kInvalidShape,
           "must have at most " + std::to_string(kMaxRank) + " axes, got " + std::to_string(rank));
  }
};

inline constexpr int kDTypeCount = static_cast<int>(DType::kFloat8E5M2) + 1;

inline std::optional<DType> dtype_named(std::string_view name) {
  for (int i = 0; i < kDTypeCount; ++i) {
    if (name_of(static_cast<DType>(i)) == name) return static_cast<DType>(i);
  }
  return std::nullopt;
}

}  // namespace segbin::python
