// segbin._core. The package's functions add signatures, defaults and documentation, and pass every
// argument by position, in the order of the torch operator's schema.
#include <nanobind/nanobind.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <exception>
#include <limits>

#include "call.h"
#include "groupings.h"
#include "numpy_arrays.h"
#include "options.h"
#include "reductions.h"
#include "segbin/segbin.h"
#include "ssd_scan.h"

namespace segbin::python {
namespace {

using nb::handle;

nb::object call_segment_sum(handle data_object, handle ids_object, handle num_segments_object,
                            handle dtype, handle precise, handle out_of_range, handle out,
                            handle accumulate) {
  Call call("segment_sum");
  const TensorView data = call.input("data", data_object, "any");
  const SegmentArguments segments(call, ids_object, num_segments_object, out_of_range);
  SegmentSumOptions options{
      .dtype = unless_none(to_dtype, call.argument("dtype", dtype)),
      .accumulate = to_flag(call.argument("accumulate", accumulate)),
      .precise = to_flag(call.argument("precise", precise)),
      .out_of_range = segments.out_of_range,
  };
  const auto compute = [&](const auto&... by) {
    return segment_sum(data, by..., options, call.context());
  };
  return call.run(
      out, options.out,
      [&] { return plan_segment_sum(data, segments.ids, segments.count, options, call.context()); },
      [&] { return segments.apply(compute); });
}

nb::object call_bincount(handle x_object, handle weights, handle minlength, handle length,
                         handle mask, handle dtype, handle out_of_range, handle out,
                         handle accumulate) {
  Call call("bincount");
  const TensorView x = call.input("x", x_object, "ids");
  BincountOptions options{
      .weights = call.optional_input("weights", weights, "any"),
      .minlength = to_size(call.argument("minlength", minlength)),
      .length = unless_none(to_size, call.argument("length", length)),
      .mask = call.optional_input("mask", mask, "mask"),
      .dtype = unless_none(to_dtype, call.argument("dtype", dtype)),
      .accumulate = to_flag(call.argument("accumulate", accumulate)),
      .out_of_range = to_out_of_range(call.argument("out_of_range", out_of_range)),
  };
  if (!options.length && call.has_placeholder()) options.length = options.minlength;
  // Planning may read all of x.
  const auto plan = [&] {
    return without_gil([&] { return plan_bincount(x, options, call.context()); });
  };
  return call.run(out, options.out, plan, [&] { return bincount(x, options, call.context()); });
}

// `size` is a Python number, a list of one, or an array whose dtype and shape the library checks.
std::int64_t read_size(Call& call, handle size, DType input_dtype) {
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
  Call call("dense_bincount");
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
                                 handle num_classes_object, handle ignore, handle out,
                                 handle accumulate) {
  Call call("confusion_matrix");
  const TensorView target = call.input("target", target_object, "ids");
  const TensorView prediction = call.input("prediction", prediction_object, "ids");
  const std::int64_t num_classes = to_size(call.argument("num_classes", num_classes_object));
  ConfusionMatrixOptions options{
      .ignore = unless_none(to_integer, call.argument("ignore", ignore)),
      .accumulate = to_flag(call.argument("accumulate", accumulate)),
  };
  return call.run(
      out, options.out,
      [&] {
        return plan_confusion_matrix(target, prediction, num_classes, options, call.context());
      },
      [&] { return confusion_matrix(target, prediction, num_classes, options, call.context()); });
}

nb::object call_exp_segsum(handle x_object, handle out) {
  Call call("exp_segsum");
  const TensorView x = call.input("x", x_object, "float");
  ExpSegsumOptions options;
  return call.run(
      out, options.out, [&] { return plan_exp_segsum(x, options, call.context()); },
      [&] { return exp_segsum(x, options, call.context()); });
}

nb::object call_exp_segsum_backward(handle grad_object, handle y_object, handle out) {
  Call call("exp_segsum_backward");
  const TensorView grad = call.input("grad", grad_object, "float");
  const TensorView y = call.input("y", y_object, "float");
  ExpSegsumOptions options;
  return call.run(
      out, options.out, [&] { return plan_exp_segsum_backward(grad, y, options, call.context()); },
      [&] { return exp_segsum_backward(grad, y, options, call.context()); });
}

nb::object call_byte_histogram(handle data_object, handle mask, handle out, handle accumulate) {
  Call call("byte_histogram");
  const TensorView data = call.input("data", data_object, "bytes");
  ByteHistogramOptions options{
      .mask = call.optional_input("mask", mask, "mask"),
      .accumulate = to_flag(call.argument("accumulate", accumulate)),
  };
  return call.run(
      out, options.out, [&] { return plan_byte_histogram(data, options, call.context()); },
      [&] { return byte_histogram(data, options, call.context()); });
}

nb::tuple call_compare(handle actual_object, handle golden_object, handle dtype) {
  Call call("compare");
  const TensorView actual = call.input("actual", actual_object, "any");
  const TensorView golden = call.input("golden", golden_object, "any");
  const CompareOptions options{unless_none(to_precision, call.argument("dtype", dtype))};
  const Comparison result = without_gil([&] { return compare(actual, golden, options); });
  nb::object worst_index = nb::none();
  if (const std::optional<Dims>& index = result.worst_index) {
    worst_index = nb::tuple(nb::cast(std::vector(index->begin(), index->end())));
  }
  return nb::make_tuple(result.mere, result.mare, result.threshold, result.passed, worst_index);
}

void call_set_num_threads(handle n) {
  using Limits = std::numeric_limits<int>;
  const std::int64_t threads = to_integer({"set_num_threads", "n", n});
  set_num_threads(
      static_cast<int>(std::clamp<std::int64_t>(threads, Limits::min(), Limits::max())));
}

int call_get_num_threads() {
  torch::adopt_thread_setting();
  return get_num_threads();
}

nb::dict call_info() {
  torch::adopt_thread_setting();
  const Info facts = info();
  nb::dict result;
  result["version"] = facts.version;
  result["isa"] = facts.isa;
  result["available_isas"] = facts.available_isas;
  result["threads"] = facts.threads;
  result["cuda"] = facts.cuda;
  return result;
}

template <auto kConvert>
auto call_converter(handle operation, handle name, handle value) {
  return kConvert({nb::cast<const char*>(operation), nb::cast<const char*>(name), value});
}

std::string_view to_dtype_name(const Argument& dtype) { return name_of(to_dtype(dtype)); }

std::string_view to_out_of_range_name(const Argument& policy) {
  return to_out_of_range(policy) == OutOfRange::kDrop ? "drop" : "raise";
}

nb::str to_reduce_name(const Argument& reduce) {
  to_reduce(reduce);
  return nb::borrow<nb::str>(reduce.value);
}

std::int64_t call_dense_bincount_size(handle input_dtype, handle size) {
  Call call("dense_bincount");
  return read_size(call, size, to_dtype(call.argument("input", input_dtype)));
}

// Lets None through as any argument, to mean "absent" or to get an error that names it.
template <typename Result, typename... Handles>
void define(nb::module_& module, const char* name, Result (*function)(Handles...)) {
  module.def(name, function, (void(Handles{}), nb::arg().none())...);
}

// What segbin.torch needs to keep to the same rules. The dispatcher's schemas would take True for 1
// and word their errors differently, so arguments on their way to it are converted here too.
void define_dispatcher_support(nb::module_& module) {
  nb::class_<Placeholder>(module, "Placeholder")
      .def("__init__", [](Placeholder* self, handle dtype, const std::vector<std::int64_t>& shape) {
        new (self) Placeholder{{nullptr, to_dtype({"segbin", "a tensor's dtype", dtype}), shape}};
      });
  module.def("needs_dispatcher", torch::needs_dispatcher);
  define(module, "to_size", call_converter<to_size>);
  define(module, "to_integer", call_converter<to_integer>);
  define(module, "to_scalar", call_converter<to_scalar>);
  define(module, "to_reduce", call_converter<to_reduce_name>);
  define(module, "to_flag", call_converter<to_flag>);
  define(module, "to_dtype_name", call_converter<to_dtype_name>);
  define(module, "to_out_of_range", call_converter<to_out_of_range_name>);
  define(module, "dense_bincount_size", call_dense_bincount_size);
}

void translate_error(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    PyObject* type = PyExc_ValueError;
    if (error.code() == ErrorCode::kInvalidDType) type = PyExc_TypeError;
    if (error.code() == ErrorCode::kOutOfMemory) type = PyExc_MemoryError;
    if (error.code() == ErrorCode::kDeviceFailure) type = PyExc_RuntimeError;
    PyErr_Format(type, "%s", error.what());  // Unlike PyErr_SetString, it takes any bytes.
  }
}

}  // namespace
}  // namespace segbin::python

NB_MODULE(_core, module) {
  using namespace segbin::python;
  numpy::import_api();
  nb::register_exception_translator(translate_error);
  nb::set_leak_warnings(false);  // The library never prints.
  module.attr("__version__") = SEGBIN_VERSION;
  define(module, "segment_sum", call_segment_sum);
  define(module, "segment_mean", call_segment_mean);
  define(module, "segment_max", call_segment_max);
  define(module, "segment_min", call_segment_min);
  define(module, "segment_reduce_backward", call_segment_reduce_backward);
  define(module, "segment_softmax", call_segment_softmax);
  define(module, "segment_softmax_backward", call_segment_softmax_backward);
  define(module, "aggregate", call_aggregate);
  define(module, "aggregate_backward", call_aggregate_backward);
  define(module, "aggregate_weight_backward", call_aggregate_weight_backward);
  define(module, "group_ids", call_group_ids);
  define(module, "group_edges", call_group_edges);
  define(module, "bincount", call_bincount);
  define(module, "dense_bincount", call_dense_bincount);
  define(module, "confusion_matrix", call_confusion_matrix);
  define(module, "exp_segsum", call_exp_segsum);
  define(module, "exp_segsum_backward", call_exp_segsum_backward);
  define(module, "ssd_scan", call_ssd_scan);
  define(module, "ssd_scan_backward", call_ssd_scan_backward);
  define(module, "byte_histogram", call_byte_histogram);
  define(module, "compare", call_compare);
  define(module, "set_num_threads", call_set_num_threads);
  define(module, "get_num_threads", call_get_num_threads);
  define(module, "info", call_info);
  define_dispatcher_support(module);
}
