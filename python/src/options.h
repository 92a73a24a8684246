// Arguments that are not arrays. Each function refuses what it would have to guess about.
#pragma once

#include <cstdint>
#include <optional>

#include "argument.h"
#include "segbin/axes.h"
#include "segbin/compare.h"
#include "segbin/execution.h"
#include "segbin/reduce.h"

namespace segbin::python {

/// Takes whatever has `__index__`, except a bool.
std::int64_t to_integer(const Argument& argument);

/// An integer that sets the size of the result. One beyond int64 raises `MemoryError`.
std::int64_t to_size(const Argument& argument);

bool to_flag(const Argument& argument);

/// Takes a name, a `torch.dtype`, or whatever `numpy.dtype` does.
DType to_dtype(const Argument& argument);

/// Takes a float dtype, or "hifloat32", a format that has none.
Precision to_precision(const Argument& argument);

OutOfRange to_out_of_range(const Argument& argument);

/// Takes the name of any reduction.
Reduce to_reduce(const Argument& argument);

/// Takes the name of a reduction that `aggregate` has.
Reduce to_aggregation(const Argument& argument);

/// Takes an integer, a tuple or list of them, or None for all axes.
Axes to_axes(const Argument& argument);

/// Takes an integer, or a tuple or list of them.
Dims to_shape(const Argument& argument);

nb::object to_tuple(const Dims& dims);
nb::object tuple_or_none(const std::optional<Dims>& dims);

/// Takes whatever has `__index__` or `__float__`.
Scalar to_scalar(const Argument& argument);

double to_real(const Argument& argument);

/// Takes None, a number, or a sequence or array of them.
Fractions to_fractions(const Argument& argument);

/// `convert(argument)`, or nothing for None.
template <typename Value>
std::optional<Value> unless_none(Value (*convert)(const Argument&), const Argument& argument) {
  if (argument.value.is_none()) return std::nullopt;
  return convert(argument);
}

}  // namespace segbin::python
