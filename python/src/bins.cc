// The functions of bins. Python works out the edges; a sample is a tuple of values and a tuple of
// edges, each with an item for every coordinate.
#include <vector>

#include "define.h"
#include "invocation.h"
#include "operators.h"
#include "options.h"
#include "reduce_call.h"
#include "segbin/histogram.h"

namespace segbin::python {
namespace {

using nb::handle;

Bins to_bins(Invocation& call, handle edges) {
  const TensorView view = call.input("edges", edges, "any");
  // A tracer's edges cannot be read, and do not change what is planned.
  return call.compute([&] { return call.has_placeholder() ? Bins::equal(1, 0, 1) : Bins(view); });
}

std::vector<Coordinate> to_sample(Invocation& call, const char* name, handle values, handle edges) {
  std::vector<Coordinate> sample;
  for (std::size_t i = 0; i < nb::len(values); ++i) {
    sample.push_back({call.input(name, values[i], "any"), to_bins(call, edges[i])});
  }
  return sample;
}

nb::object call_count_bins(const char* function, handle values, handle edges, handle weights,
                           handle mask, handle axis, handle dtype, handle exact) {
  Invocation call(function);
  // Python has checked the values, under the name that this function gives them.
  const std::vector<Coordinate> sample = to_sample(call, "sample", values, edges);
  HistogramOptions options{
      .weights = call.optional_input("weights", weights, "any"),
      .mask = call.optional_input("mask", mask, "mask"),
      .axis = to_axes(call.argument("axis", axis)),
      .dtype = unless_none(to_dtype, call.argument("dtype", dtype)),
      .exact = to_flag(call.argument("exact", exact)),
  };
  const Context& context = call.context();
  if (std::string_view(function) == "histogram") {
    const Coordinate& a = sample.at(0);
    return call.run(
        nb::none(), options.out, [&] { return plan_histogram(a.values, a.bins, options, context); },
        [&] { return histogram(a.values, a.bins, options, context); });
  }
  return call.run(
      nb::none(), options.out, [&] { return plan_histogramdd(sample, options, context); },
      [&] { return histogramdd(sample, options, context); });
}

nb::object call_reduce_bins(handle x, handle edges, handle values, handle reduce, handle axis,
                            handle skip_nan, handle mask, handle fill, handle ddof, handle q,
                            handle dtype, handle precise, handle exact, handle out) {
  constexpr const char* kName = "binned_reduce";
  ReduceCall c(kName, {.data = values,
                       .axis = axis,
                       .skip_nan = skip_nan,
                       .out = out,
                       .data_name = "values",
                       .fill = unless_none(to_scalar, {kName, "fill", fill}),
                       .dtype = dtype,
                       .precise = precise,
                       .mask = mask,
                       .ddof = to_real({kName, "ddof", ddof}),
                       .q = q,
                       .exact = exact});
  const std::vector<Coordinate> sample = to_sample(c.call, "x", x, edges);
  const Context& context = c.call.context();
  if (PyTuple_Check(reduce.ptr())) {
    std::vector<Statistic> wanted = to_statistics(kName, reduce);
    return c.call.run_several(
        wanted,
        [&] { return plan_binned_reduce_several(sample, c.data, wanted, c.options, context); },
        [&] { return binned_reduce_several(sample, c.data, wanted, c.options, context); });
  }
  c.options.reduce = to_reduce({kName, "reduce", reduce});
  return c.call.run(
      out, c.options.out, [&] { return plan_binned_reduce(sample, c.data, c.options, context); },
      [&] { return binned_reduce(sample, c.data, c.options, context); });
}

nb::object call_value_range(const char* function, const char* name, handle values) {
  Invocation call(function);
  const TensorView view = call.input(name, values, "any");
  return numpy::adopt(function, call.compute([&] { return value_range(view, call.context()); }));
}

nb::object call_bin_ids(handle x_object, handle edges, handle out) {
  Invocation call("bin_ids");
  const TensorView x = call.input("x", x_object, "any");
  const Bins bins = to_bins(call, edges);
  BinIdsOptions options;
  return call.run(
      out, options.out, [&] { return plan_bin_ids(x, bins, options, call.context()); },
      [&] { return bin_ids(x, bins, options, call.context()); });
}

}  // namespace

void define_bins(nb::module_& module) {
  define(module, "count_bins", call_count_bins, "function", "values", "edges", "weights", "mask",
         "axis", "dtype", "exact");
  define(module, "reduce_bins", call_reduce_bins, "x", "edges", "values", "reduce", "axis",
         "skip_nan", "mask", "fill", "ddof", "q", "dtype", "precise", "exact", "out");
  define(module, "value_range", call_value_range, "function", "name", "values");
  define(module, "bin_ids", call_bin_ids, "x", "edges", "out");
}

}  // namespace segbin::python
