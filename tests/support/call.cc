#include "support/call.h"

#include <algorithm>
#include <memory>
#include <tuple>

#include "segbin/segbin.h"

namespace segbin::test {
namespace {

Layout layout_of(const TestCall& call, const std::string& name) {
  return call.layouts.contains(name) ? call.layouts.at(name) : Layout{};
}

/// Picks the overload of a function that takes ids, and not a `Segments`.
template <typename Result>
auto with_ids(Result (*function)(const TensorView&, const TensorView&, std::int64_t,
                                 const SegmentSumOptions&, const Context&)) {
  return function;
}

}  // namespace

std::optional<TensorView> Views::operator[](const std::string& name) const {
  return inputs.contains(name) ? std::optional(inputs.at(name)) : std::nullopt;
}

// `arguments(op, views)` gives a tuple of all that the two functions take before the context.
template <typename Op, typename Run, typename MakePlan, typename Arguments>
void TestCall::bind(const Op& op, Run* run_function, MakePlan* plan_function, Arguments arguments) {
  const auto kept = std::make_shared<const Op>(op);
  const auto calling = [=](auto* function) {
    return [=](const Views& views, const Context& context) {
      return std::apply([&](const auto&... leading) { return function(leading..., context); },
                        arguments(*kept, views));
    };
  };
  out = op.out;
  has_cuda_kernel = true;
  run = calling(run_function);
  plan = calling(plan_function);
  expected = [kept] { return reference(*kept); };
}

TestCall::TestCall(const SegmentSum& op)
    : name("segment_sum"),
      family(Family::kReduce),
      inputs{{"data", op.data}, {"segment_ids", op.ids}},
      groups(op.segments) {
  bind(op, with_ids(segment_sum), with_ids(plan_segment_sum),
       [](const SegmentSum& o, const Views& views) {
         return std::tuple(*views["data"], *views["segment_ids"], o.segments,
                           SegmentSumOptions{.dtype = o.dtype,
                                             .out = views.out,
                                             .accumulate = o.accumulate,
                                             .precise = o.precise,
                                             .out_of_range = out_of_range(o.drop),
                                             .axis = o.axis});
       });
}

TestCall::TestCall(const Bincount& op)
    : name("bincount"), family(Family::kCount), inputs{{"x", op.x}} {
  if (op.weights) inputs.emplace("weights", *op.weights);
  if (op.mask) inputs.emplace("mask", *op.mask);
  bind(op, bincount, plan_bincount, [](const Bincount& o, const Views& views) {
    return std::tuple(*views["x"], BincountOptions{.weights = views["weights"],
                                                   .minlength = o.minlength,
                                                   .length = o.length,
                                                   .mask = views["mask"],
                                                   .dtype = o.dtype,
                                                   .out = views.out,
                                                   .accumulate = o.accumulate,
                                                   .out_of_range = out_of_range(o.drop),
                                                   .axis = o.axis,
                                                   .exact = o.exact});
  });
}

TestCall::TestCall(const DenseBincount& op)
    : name("dense_bincount"), family(Family::kCount), inputs{{"input", op.input}} {
  if (op.weights) inputs.emplace("weights", *op.weights);
  bind(op, dense_bincount, plan_dense_bincount, [](const DenseBincount& o, const Views& views) {
    return std::tuple(*views["input"], o.size,
                      DenseBincountOptions{views["weights"], o.binary_output, views.out});
  });
}

TestCall::TestCall(const ConfusionMatrix& op)
    : name("confusion_matrix"),
      family(Family::kCount),
      inputs{{"target", op.target}, {"prediction", op.prediction}} {
  bind(op, confusion_matrix, plan_confusion_matrix,
       [](const ConfusionMatrix& o, const Views& views) {
         return std::tuple(
             *views["target"], *views["prediction"], o.classes,
             ConfusionMatrixOptions{o.ignore, views.out, o.accumulate, out_of_range(o.drop)});
       });
}

TestCall::TestCall(const ByteHistogram& op)
    : name("byte_histogram"), family(Family::kBytes), inputs{{"data", op.data}} {
  if (op.mask) inputs.emplace("mask", *op.mask);
  bind(op, byte_histogram, plan_byte_histogram, [](const ByteHistogram& o, const Views& views) {
    return std::tuple(*views["data"], ByteHistogramOptions{views["mask"], views.out, o.accumulate});
  });
}

TestCall::TestCall(const ExpSegsum& op)
    : name("exp_segsum"), family(Family::kExp), inputs{{"x", op.x}} {
  bind(op, exp_segsum, plan_exp_segsum, [](const ExpSegsum&, const Views& views) {
    return std::tuple(*views["x"], ExpSegsumOptions{views.out});
  });
}

TestCall::TestCall(const ExpSegsumBackward& op)
    : name("exp_segsum_backward"), family(Family::kExp), inputs{{"grad", op.grad}, {"y", op.y}} {
  bind(op, exp_segsum_backward, plan_exp_segsum_backward,
       [](const ExpSegsumBackward&, const Views& views) {
         return std::tuple(*views["grad"], *views["y"], ExpSegsumOptions{views.out});
       });
}

Array TestCall::result(const Context& context) const {
  Views views;
  for (const auto& [input, array] : inputs) views.inputs.emplace(input, view_of(array));
  std::optional<Array> written = out;
  if (written) views.out.emplace(written->address(0), written->dtype(), written->shape());
  return to_array(run(views, context));
}

TestCall with_out(TestCall call) {
  if (!call.out) {
    const Array result = call.result({.threads = 1});
    call.out = Array(result.dtype(), result.shape(), 77);
  }
  return call;
}

TestCall giving_index(TestCall call, const Array& expected) {
  const auto plan = call.plan;
  call.plan = [=](const Views& views, const Context& context) {
    Views inner{views.inputs, std::nullopt};
    inner.inputs.emplace("index",
                         views.out ? *views.out : unplaced_view(kInt64, expected.shape(), {}));
    Plan planned = plan(inner, context);
    planned.dtype = kInt64;
    return planned;
  };
  call.run = [shape = expected.shape(), run = call.run](const Views& views,
                                                        const Context& context) {
    Views inner{views.inputs, std::nullopt};
    Tensor index = views.out ? Tensor(*views.out) : Tensor(kInt64, shape);
    inner.inputs.emplace("index", index);
    run(inner, context);
    return index;
  };
  call.expected = [=] { return Expected(expected); };
  return call;
}

std::optional<MutableTensorView> index_destination(const Views& views) {
  const std::optional<TensorView> index = views["index"];
  if (!index) return std::nullopt;
  return MutableTensorView::from_byte_strides(const_cast<void*>(index->data()), index->dtype(),
                                              index->shape(), index->byte_strides(),
                                              index->byte_order())
      .on(index->device());
}

std::ostream& operator<<(std::ostream& stream, const TestCall& call) {
  stream << call.name << " with";
  const auto describe = [&](const std::string& name, const Array& array) {
    stream << ' ' << name << ": " << name_of(array.dtype()) << ' ' << to_string(array.shape())
           << layout_of(call, name) << ';';
  };
  for (const auto& [name, array] : call.inputs) describe(name, array);
  if (call.out) {
    describe("out", *call.out);
  } else if (call.layouts.contains("out")) {
    stream << " out:" << call.layouts.at("out");
  }
  return stream;
}

PlacedCall::PlacedCall(const TestCall& call, const std::optional<Array>& out, Edge edge) {
  for (const auto& [name, array] : call.inputs) {
    const PlacedArray& placed = arrays_.emplace_back(array, layout_of(call, name), edge);
    placed.make_read_only();
    views_.inputs.emplace(name, placed.view());
  }
  if (out) views_.out = arrays_.emplace_back(*out, layout_of(call, "out"), edge).view();
}

Array to_array(const TensorView& view) {
  Array array(view.dtype(), view.shape());
  std::copy_n(static_cast<const std::byte*>(view.data()), array.bytes().size(), array.address(0));
  return array;
}

TensorView view_of(const Array& array) { return {array.address(0), array.dtype(), array.shape()}; }

}  // namespace segbin::test
