// The functions of segments.
#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "define.h"
#include "groupings.h"
#include "invocation.h"
#include "operators.h"
#include "options.h"
#include "reduce_call.h"
#include "segbin/segment_reductions.h"

namespace segbin::python {
namespace {

using nb::handle;

struct GivenSegments {
  handle ids;
  handle count;
  handle out_of_range;
};

struct SegmentsCall : ReduceCall {
  SegmentsCall(const char* operation, const GivenSegments& by, const ReduceArguments& given)
      : ReduceCall(operation, given), segments(call, by.ids, by.count, by.out_of_range) {
    options.out_of_range = segments.out_of_range();
  }

  SegmentArguments segments;
};

nb::object reduce_segments(const char* operation, Reduce reduce, const GivenSegments& segments,
                           const ReduceArguments& given) {
  SegmentsCall c(operation, segments, given);
  c.options.reduce = reduce;
  const auto plan = [&] {
    return c.segments.apply(c.segments.count(), [&](const auto&... by) {
      return plan_segment_reduce(c.data, by..., c.options, c.call.context());
    });
  };
  const bool plan_reads_ids = c.segments.ids() && !c.segments.count();
  return c.call.run_indexed(
      given.out, given.return_index, c.options,
      [&] { return plan_reads_ids ? without_gil(plan) : plan(); },
      [&] {
        return c.segments.apply(c.segments.count(), [&](const auto&... by) {
          return segment_reduce(c.data, by..., c.options, c.call.context());
        });
      });
}

nb::object reduce_several(const char* operation, handle names, const GivenSegments& segments,
                          const ReduceArguments& given) {
  std::vector<Statistic> statistics = to_statistics(operation, names);
  SegmentsCall c(operation, segments, given);
  return c.call.run_several(
      statistics,
      [&] {
        return c.segments.apply(c.segments.count(), [&](const auto&... by) {
          return plan_segment_reduce_several(c.data, by..., statistics, c.options,
                                             c.call.context());
        });
      },
      [&] {
        return c.segments.apply(c.segments.count(), [&](const auto&... by) {
          return segment_reduce_several(c.data, by..., statistics, c.options, c.call.context());
        });
      });
}

nb::object call_segment_reduce(handle data, handle ids, handle count, handle reduce, handle axis,
                               handle skip_nan, handle mask, handle fill, handle ddof, handle q,
                               handle dtype, handle precise, handle out_of_range,
                               handle return_index, handle exact, handle out) {
  constexpr const char* kName = "segment_reduce";
  ReduceArguments given{data, axis, skip_nan, out};
  given.fill = unless_none(to_scalar, {kName, "fill", fill});
  given.dtype = dtype;
  given.precise = precise;
  given.return_index = return_index;
  given.mask = mask;
  given.ddof = to_real({kName, "ddof", ddof});
  given.q = q;
  given.exact = exact;
  if (PyTuple_Check(reduce.ptr()))
    return reduce_several(kName, reduce, {ids, count, out_of_range}, given);
  return reduce_segments(kName, to_reduce({kName, "reduce", reduce}), {ids, count, out_of_range},
                         given);
}

nb::object call_segment_sum(handle data, handle ids, handle count, handle dtype, handle precise,
                            handle out_of_range, handle axis, handle skip_nan, handle exact,
                            handle out, handle accumulate) {
  ReduceArguments given{data, axis, skip_nan, out};
  given.dtype = dtype;
  given.precise = precise;
  given.accumulate = accumulate;
  given.exact = exact;
  return reduce_segments("segment_sum", Reduce::kSum, {ids, count, out_of_range}, given);
}

nb::object call_segment_mean(handle data, handle ids, handle count, handle fill,
                             handle out_of_range, handle axis, handle dtype, handle skip_nan,
                             handle exact, handle out) {
  constexpr const char* kName = "segment_mean";
  ReduceArguments given{data, axis, skip_nan, out, "float"};
  given.fill = to_scalar({kName, "fill", fill});
  given.dtype = dtype;
  given.exact = exact;
  return reduce_segments(kName, Reduce::kMean, {ids, count, out_of_range}, given);
}

template <Reduce kExtreme>
nb::object call_segment_extreme(handle data, handle ids, handle count, handle fill,
                                handle return_index, handle out_of_range, handle axis,
                                handle skip_nan, handle out) {
  constexpr const char* kName = kExtreme == Reduce::kMax ? "segment_max" : "segment_min";
  ReduceArguments given{data, axis, skip_nan, out};
  given.fill = to_scalar({kName, "fill", fill});
  given.return_index = return_index;
  return reduce_segments(kName, kExtreme, {ids, count, out_of_range}, given);
}

/// The length of `grad`'s axis of segments, or 0 if `axis` is wrong, which the library then says.
std::int64_t count_segments(const TensorView& grad, const Axes& axis) {
  std::int64_t first = 0;
  if (const std::optional<Dims>& listed = axis.listed(); listed && !listed->empty()) {
    const int data_rank = grad.rank() + listed->size() - 1;
    first = data_rank;
    for (const std::int64_t each : *listed) {
      first = std::min(first, each < 0 ? each + data_rank : each);
    }
  }
  return first >= 0 && first < grad.rank() ? grad.shape()[static_cast<int>(first)] : 0;
}

nb::object call_segment_reduce_backward(handle grad_object, handle ids, handle num_segments,
                                        handle reduce, handle index, handle out_of_range,
                                        handle axis, handle shape, handle out) {
  Invocation call("segment_reduce_backward");
  const TensorView grad = call.input("grad", grad_object, "float");
  const SegmentArguments segments(call, ids, num_segments, out_of_range);
  SegmentReduceBackwardOptions options{
      .reduce = to_reduce(call.argument("reduce", reduce)),
      .index = call.optional_input("index", index, "ids"),
      .out_of_range = segments.out_of_range(),
      .axis = to_axes(call.argument("axis", axis)),
      .shape = unless_none(to_shape, call.argument("shape", shape)),
  };
  // A tracer's sizes may be stand-ins, which need not agree with each other.
  const std::int64_t count = segments.count() && !call.has_placeholder()
                                 ? *segments.count()
                                 : count_segments(grad, options.axis);
  return call.run(
      out, options.out,
      [&] {
        return segments.apply(count, [&](const auto&... by) {
          return plan_segment_reduce_backward(grad, by..., options, call.context());
        });
      },
      [&] {
        return segments.apply(count, [&](const auto&... by) {
          return segment_reduce_backward(grad, by..., options, call.context());
        });
      });
}

/// `plan` and `compute` take the options, and then the segments.
template <typename PlanFunction, typename ComputeFunction>
nb::object run_softmax(Invocation& call, const SegmentArguments& segments, handle axis, handle out,
                       const PlanFunction& plan, const ComputeFunction& compute) {
  SegmentSoftmaxOptions options{.out_of_range = segments.out_of_range(),
                                .axis = to_axes(call.argument("axis", axis))};
  std::int64_t count = segments.count().value_or(0);
  if (const std::optional<TensorView>& ids = segments.ids(); ids && !segments.count()) {
    count = call.compute([&] { return infer_num_segments(*ids, call.context()); });
  }
  const auto by_segments = [&](const auto& function) {
    return segments.apply(count, [&](const auto&... by) { return function(options, by...); });
  };
  return call.run(
      out, options.out, [&] { return by_segments(plan); }, [&] { return by_segments(compute); });
}

nb::object call_segment_softmax(handle data_object, handle ids, handle count, handle out_of_range,
                                handle axis, handle out) {
  Invocation call("segment_softmax");
  const TensorView data = call.input("data", data_object, "float");
  return run_softmax(
      call, {call, ids, count, out_of_range}, axis, out,
      [&](const auto& options, const auto&... by) {
        return plan_segment_softmax(data, by..., options, call.context());
      },
      [&](const auto& options, const auto&... by) {
        return segment_softmax(data, by..., options, call.context());
      });
}

nb::object call_segment_softmax_backward(handle grad_object, handle y_object, handle ids,
                                         handle count, handle out_of_range, handle axis,
                                         handle out) {
  Invocation call("segment_softmax_backward");
  const TensorView grad = call.input("grad", grad_object, "float");
  const TensorView y = call.input("y", y_object, "float");
  return run_softmax(
      call, {call, ids, count, out_of_range}, axis, out,
      [&](const auto& options, const auto&... by) {
        return plan_segment_softmax_backward(grad, y, by..., options, call.context());
      },
      [&](const auto& options, const auto&... by) {
        return segment_softmax_backward(grad, y, by..., options, call.context());
      });
}

}  // namespace

void define_reductions(nb::module_& module) {
  nb::list names;
  nb::list merging;
  for (const Reduce reduce : all_reductions()) {
    names.append(to_str(name_of(reduce)));
    if (can_merge(reduce)) merging.append(to_str(name_of(reduce)));
  }
  module.attr("REDUCTIONS") = nb::tuple(names);
  module.attr("MERGING_REDUCTIONS") = nb::tuple(merging);

  define(module, "segment_reduce", call_segment_reduce, "data", "segment_ids", "num_segments",
         "reduce", "axis", "skip_nan", "mask", "fill", "ddof", "q", "dtype", "precise",
         "out_of_range", "return_index", "exact", "out");
  define(module, "segment_sum", call_segment_sum, "data", "segment_ids", "num_segments", "dtype",
         "precise", "out_of_range", "axis", "skip_nan", "exact", "out", "accumulate");
  define(module, "segment_mean", call_segment_mean, "data", "segment_ids", "num_segments", "fill",
         "out_of_range", "axis", "dtype", "skip_nan", "exact", "out");
  define(module, "segment_max", call_segment_extreme<Reduce::kMax>, "data", "segment_ids",
         "num_segments", "fill", "return_index", "out_of_range", "axis", "skip_nan", "out");
  define(module, "segment_min", call_segment_extreme<Reduce::kMin>, "data", "segment_ids",
         "num_segments", "fill", "return_index", "out_of_range", "axis", "skip_nan", "out");
  define(module, "segment_reduce_backward", call_segment_reduce_backward, "grad", "segment_ids",
         "num_segments", "reduce", "index", "out_of_range", "axis", "shape", "out");
  define(module, "segment_softmax", call_segment_softmax, "data", "segment_ids", "num_segments",
         "out_of_range", "axis", "out");
  define(module, "segment_softmax_backward", call_segment_softmax_backward, "grad", "y",
         "segment_ids", "num_segments", "out_of_range", "axis", "out");
}

}  // namespace segbin::python
