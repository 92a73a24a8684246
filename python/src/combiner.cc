#include "combiner.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/tuple.h>

#include <tuple>
#include <vector>

#include "define.h"
#include "invocation.h"
#include "options.h"
#include "segbin/combiner.h"
#include "segbin/compare.h"

namespace segbin::python {
namespace {

using nb::handle;

// In errors, segbin._pieces replaces this with the name of the function that the user called.
constexpr const char* kName = "Combiner";

Combiner for_segment_reduce(handle data, handle reduce, handle fill, handle dtype, handle precise,
                            handle skip_nan, bool has_mask, handle ddof, handle exact) {
  const TensorView any_mask(nullptr, DType::kBool, {0});
  return Combiner::for_segment_reduce(to_dtype({kName, "data", data}),
                                      {.reduce = to_reduce({kName, "reduce", reduce}),
                                       .fill = unless_none(to_scalar, {kName, "fill", fill}),
                                       .dtype = unless_none(to_dtype, {kName, "dtype", dtype}),
                                       .precise = to_flag({kName, "precise", precise}),
                                       .skip_nan = to_flag({kName, "skip_nan", skip_nan}),
                                       .mask = has_mask ? std::optional(any_mask) : std::nullopt,
                                       .ddof = to_real({kName, "ddof", ddof}),
                                       .exact = to_flag({kName, "exact", exact})});
}

Combiner for_counts(handle weights, handle dtype, handle exact) {
  return Combiner::for_counts(unless_none(to_dtype, {kName, "weights", weights}),
                              unless_none(to_dtype, {kName, "dtype", dtype}),
                              to_flag({kName, "exact", exact}));
}

Combiner for_dense_bincount(bool has_weights, handle binary_output) {
  return Combiner::for_dense_bincount(has_weights,
                                      to_flag({kName, "binary_output", binary_output}));
}

nb::list field_dtypes(const Combiner& combiner) {
  nb::list names;
  for (const DType dtype : combiner.field_dtypes()) names.append(to_str(name_of(dtype)));
  return names;
}

std::vector<MutableTensorView> writable(Invocation& call, const nb::list& partial) {
  std::vector<MutableTensorView> fields;
  for (const handle field : partial) fields.push_back(call.output(field));
  return fields;
}

std::vector<TensorView> readable(Invocation& call, const nb::list& partial) {
  std::vector<TensorView> fields;
  for (const handle field : partial) fields.push_back(call.input("partial", field, "any"));
  return fields;
}

void start(const Combiner& combiner, const nb::list& partial) {
  Invocation call(kName);
  const auto fields = writable(call, partial);
  call.compute([&] { combiner.start(fields, call.context()); });
}

void add(const Combiner& combiner, const nb::list& partial, handle data_object, handle ids_object,
         handle mask, handle axis, std::int64_t first_position, handle out_of_range) {
  Invocation call(kName);
  const auto fields = writable(call, partial);
  const TensorView data = call.input("data", data_object, "any");
  const TensorView ids = call.input("segment_ids", ids_object, "ids");
  const PieceOptions options{
      .axis = to_axes(call.argument("axis", axis)),
      .first_position = first_position,
      .out_of_range = to_out_of_range(call.argument("out_of_range", out_of_range)),
      .mask = call.optional_input("mask", mask, "mask"),
  };
  call.compute([&] { combiner.add(fields, data, ids, options, call.context()); });
}

void add_dense_bincount(const Combiner& combiner, const nb::list& partial, handle input_object,
                        handle weights_object) {
  Invocation call(kName);
  const auto fields = writable(call, partial);
  const TensorView input = call.input("input", input_object, "ids");
  const auto weights = call.optional_input("weights", weights_object, "float32");
  call.compute([&] { combiner.add_dense_bincount(fields, input, weights, call.context()); });
}

void merge(const Combiner& combiner, const nb::list& partial, const nb::list& later) {
  Invocation call(kName);
  const auto fields = writable(call, partial);
  const auto later_fields = readable(call, later);
  call.compute([&] { combiner.merge(fields, later_fields, call.context()); });
}

nb::object finish(const Combiner& combiner, const nb::list& partial, handle out, bool accumulate) {
  Invocation call(kName);
  const auto fields = readable(call, partial);
  std::optional<MutableTensorView> destination;
  const auto plan = [&] { return Plan{combiner.result_dtype(), fields.at(0).shape(), 0}; };
  const auto compute = [&] {
    if (accumulate && destination)
      return combiner.finish_onto(fields, *destination, call.context());
    return combiner.finish(fields, destination, call.context());
  };
  return call.run(out, destination, plan, compute);
}

/// The number that `segment_reduce` would infer, with its error if they cannot fit in memory.
std::int64_t call_infer_num_segments(handle ids_object) {
  Invocation call("segment_reduce");
  const TensorView ids = call.input("segment_ids", ids_object, "ids");
  const TensorView data(nullptr, DType::kInt32, ids.shape());
  const SegmentReduceOptions options{.axis = Axes::all(), .out_of_range = OutOfRange::kDrop};
  return call.compute([&] {
    return plan_segment_reduce(data, ids, std::nullopt, options, call.context()).shape[0];
  });
}

/// The number of bins that `bincount` would give.
std::int64_t infer_length(handle x_object, handle mask) {
  Invocation call("bincount");
  const TensorView x = call.input("x", x_object, "ids");
  const BincountOptions options{.mask = call.optional_input("mask", mask, "mask"),
                                .out_of_range = OutOfRange::kDrop,
                                .axis = Axes::all()};
  return call.compute([&] { return plan_bincount(x, options, call.context()).shape[0]; });
}

/// From the tuple that `compare` gives.
Comparison to_comparison(handle fields) {
  const auto [mere, mare, threshold, passed, index] =
      nb::cast<std::tuple<double, double, double, bool, nb::object>>(fields);
  return {mere, mare, threshold, passed, unless_none(to_shape, {"compare", "worst_index", index})};
}

nb::tuple call_merge_comparisons(handle a, std::int64_t a_size, handle b, std::int64_t b_size) {
  const Comparison whole = merge_comparisons(to_comparison(a), a_size, to_comparison(b), b_size);
  return nb::make_tuple(whole.mere, whole.mare, whole.threshold, whole.passed,
                        tuple_or_none(whole.worst_index));
}

double comparison_bound(handle comparison) { return to_comparison(comparison).bound(); }

nb::object relative_errors(handle actual_object, handle golden_object) {
  Invocation call("compare");
  const TensorView actual = call.input("actual", actual_object, "any");
  const TensorView golden = call.input("golden", golden_object, "any");
  const auto compute = [&] {
    Tensor errors(DType::kFloat64, actual.shape());
    compare(actual, golden, {.errors = errors}, call.context());
    return errors;
  };
  return numpy::adopt(call.operation(), call.compute(compute));
}

}  // namespace

void define_combiner(nb::module_& module) {
  using nb::arg;
  nb::class_<Combiner>(module, kName)
      .def_static("for_segment_reduce", for_segment_reduce, arg("data"), arg("reduce"),
                  arg("fill").none(), arg("dtype").none(), arg("precise"), arg("skip_nan"),
                  arg("has_mask"), arg("ddof"), arg("exact"))
      .def_static("for_counts", for_counts, arg("weights").none(), arg("dtype").none(),
                  arg("exact"))
      .def_static("for_dense_bincount", for_dense_bincount, arg("has_weights"),
                  arg("binary_output"))
      .def_prop_ro("is_exact", &Combiner::is_exact)
      .def_prop_ro("field_dtypes", field_dtypes)
      .def_prop_ro("position_field", &Combiner::position_field)
      .def("start", start, arg("partial"))
      .def("add", add, arg("partial"), arg("data"), arg("segment_ids"), arg("mask").none(),
           arg("axis"), arg("first_position"), arg("out_of_range"))
      .def("add_dense_bincount", add_dense_bincount, arg("partial"), arg("input"),
           arg("weights").none())
      .def("merge", merge, arg("partial"), arg("later"))
      .def("finish", finish, arg("partial"), arg("out").none(), arg("accumulate"));
  define(module, "infer_num_segments", call_infer_num_segments, "segment_ids");
  define(module, "infer_length", infer_length, "x", "mask");
  module.def("merge_comparisons", call_merge_comparisons, arg("a"), arg("a_size"), arg("b"),
             arg("b_size"));
  define(module, "comparison_bound", comparison_bound, "comparison");
  define(module, "relative_errors", relative_errors, "actual", "golden");
}

}  // namespace segbin::python
