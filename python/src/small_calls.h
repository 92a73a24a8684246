// Serves the small calls of a training step with `small_kernels.h`: those that reduce the first
// axis of a dense float32 or float64 tensor on the CPU.
//
// It refuses nothing. For any other call, and for a wrong one, it gives a null object, and leaves
// the library to compute the result or to word the error.
#pragma once

#include <cstdint>

#include "argument.h"

namespace segbin::python::small {

enum class Reduction { kSum, kMean, kMax, kMin, kBincount };

/// The options have built-in Python types. One that the function does not take is null, as is a
/// `fill` that was left at the reduction's default.
struct Arguments {
  Reduction reduction;
  nb::handle ids;
  nb::handle axis;
  nb::handle data = {};
  nb::handle count = {};
  nb::handle least_count = {};
  nb::handle fill = {};
  nb::handle out_of_range = {};
};

/// The result, or for an extreme the pair of that and its index.
nb::object forward(const Arguments& call);

/// The gradient for data of `shape`, whose dtype is that of `grad`. It reads the first three fields
/// of `call`.
nb::object backward(const Arguments& call, nb::handle grad, nb::handle index, nb::handle shape);

}  // namespace segbin::python::small
