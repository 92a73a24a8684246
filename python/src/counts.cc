// The functions that count.
#include <cstdint>

#include "define.h"
#include "invocation.h"
#include "operators.h"
#include "options.h"
#include "segbin/bincount.h"
#include "segbin/byte_histogram.h"

namespace segbin::python {
namespace {

using nb::handle;

nb::object call_bincount(handle x_object, handle weights, handle minlength, handle length,
                         handle mask, handle dtype, handle out_of_range, handle axis, handle exact,
                         handle out, handle accumulate) {
  Invocation call("bincount");
  const TensorView x = call.input("x", x_object, "ids");
  BincountOptions options{
      .weights = call.optional_input("weights", weights, "any"),
      .minlength = to_size(call.argument("minlength", minlength)),
      .length = unless_none(to_size, call.argument("length", length)),
      .mask = call.optional_input("mask", mask, "mask"),
      .dtype = unless_none(to_dtype, call.argument("dtype", dtype)),
      .accumulate = to_flag(call.argument("accumulate", accumulate)),
      .out_of_range = to_out_of_range(call.argument("out_of_range", out_of_range)),
      .axis = to_axes(call.argument("axis", axis)),
      .exact = to_flag(call.argument("exact", exact)),
  };
  if (!options.length && call.has_placeholder()) options.length = options.minlength;
  // Planning may read all of x.
  const auto plan = [&] {
    return without_gil([&] { return plan_bincount(x, options, call.context()); });
  };
  return call.run(out, options.out, plan, [&] { return bincount(x, options, call.context()); });
}

// `size` is a Python number, a list of one, or an array whose dtype and shape the library checks.
std::int64_t read_size(Invocation& call, handle size, DType input_dtype) {
  if (PyLong_Check(size.ptr()) || PyFloat_Check(size.ptr())) {
    return to_size(call.argument("size", size));
  }
  const TensorView view = call.host_input("size", size, "ids");
  const bool is_list = PyList_Check(size.ptr()) || PyTuple_Check(size.ptr());
  return dense_bincount_size(
      view, is_list && view.dtype() == DType::kInt64 ? DType::kInt64 : input_dtype);
}

nb::object call_dense_bincount(handle input_object, handle size_object, handle weights,
                               handle binary_output, handle out) {
  Invocation call("dense_bincount");
  const TensorView input = call.input("input", input_object, "ids");
  const std::int64_t size = read_size(call, size_object, input.dtype());
  DenseBincountOptions options{
      .weights = call.optional_input("weights", weights, "float32"),
      .binary_output = to_flag(call.argument("binary_output", binary_output)),
  };
  return call.run(
      out, options.out, [&] { return plan_dense_bincount(input, size, options, call.context()); },
      [&] { return dense_bincount(input, size, options, call.context()); });
}

nb::object call_confusion_matrix(handle target_object, handle prediction_object,
                                 handle num_classes_object, handle ignore, handle out_of_range,
                                 handle out, handle accumulate) {
  Invocation call("confusion_matrix");
  const TensorView target = call.input("target", target_object, "ids");
  const TensorView prediction = call.input("prediction", prediction_object, "ids");
  const std::int64_t num_classes = to_size(call.argument("num_classes", num_classes_object));
  ConfusionMatrixOptions options{
      .ignore = unless_none(to_integer, call.argument("ignore", ignore)),
      .accumulate = to_flag(call.argument("accumulate", accumulate)),
      .out_of_range = to_out_of_range(call.argument("out_of_range", out_of_range)),
  };
  return call.run(
      out, options.out,
      [&] {
        return plan_confusion_matrix(target, prediction, num_classes, options, call.context());
      },
      [&] { return confusion_matrix(target, prediction, num_classes, options, call.context()); });
}

nb::object call_byte_histogram(handle data_object, handle mask, handle out, handle accumulate) {
  Invocation call("byte_histogram");
  const TensorView data = call.input("data", data_object, "bytes");
  ByteHistogramOptions options{
      .mask = call.optional_input("mask", mask, "mask"),
      .accumulate = to_flag(call.argument("accumulate", accumulate)),
  };
  return call.run(
      out, options.out, [&] { return plan_byte_histogram(data, options, call.context()); },
      [&] { return byte_histogram(data, options, call.context()); });
}

std::int64_t call_dense_bincount_size(handle input_dtype, handle size) {
  Invocation call("dense_bincount");
  return read_size(call, size, to_dtype(call.argument("input", input_dtype)));
}

}  // namespace

void define_counts(nb::module_& module) {
  define(module, "bincount", call_bincount, "x", "weights", "minlength", "length", "mask", "dtype",
         "out_of_range", "axis", "exact", "out", "accumulate");
  define(module, "dense_bincount", call_dense_bincount, "input", "size", "weights", "binary_output",
         "out");
  define(module, "dense_bincount_size", call_dense_bincount_size, "input_dtype", "size");
  define(module, "confusion_matrix", call_confusion_matrix, "target", "prediction", "num_classes",
         "ignore", "out_of_range", "out", "accumulate");
  define(module, "byte_histogram", call_byte_histogram, "data", "mask", "out", "accumulate");
}

}  // namespace segbin::python
