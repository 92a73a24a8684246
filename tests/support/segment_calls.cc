#include "support/segment_calls.h"

#include <algorithm>
#include <string>

#include "reference/segments.h"
#include "segbin/segbin.h"

namespace segbin::test {
namespace {

Segments segments_of(const ByIds& by, const Views& views, const Context& context) {
  Context own = threads_of(context);
  own.stream = context.stream;
  const TensorView given =
      views["segment_ids"].value_or(view_of(by.offsets ? *by.offsets : by.ids));
  if (by.offsets) return Segments::from_offsets(given, own);
  return {given, by.count, out_of_range(by.drop), own};
}

/// The options that every segment function has.
template <typename Options>
Options options_for(const ByIds& by, const Views& views) {
  Options options;
  options.out = views.out;
  options.out_of_range = out_of_range(by.drop);
  options.axis = by.axis;
  return options;
}

/// `function(views, by, context, ids and count, or segments)` runs, and `planner` plans.
template <typename Function, typename Planner>
void bind(TestCall& call, const ByIds& by, Function function, Planner planner) {
  const auto calling = [&](auto body) {
    return [=](const Views& views, const Context& context) {
      if (by.given == Given::kSegments || by.given == Given::kSegmentsOfAnInput) {
        return body(views, by, context, segments_of(by, views, context));
      }
      return body(views, by, context, *views["segment_ids"], by.count);
    };
  };
  call.run = calling(function);
  call.plan = calling(planner);
  call.groups = by.count;
  if (by.given == Given::kSegments) {
    call.groups += by.ids.size();
    call.can_do_without_scratch = true;
  } else {
    call.inputs.emplace("segment_ids", by.offsets.value_or(by.ids));
  }
}

// The arguments may use `views`, `by` and the pack `groups`.
#define SEGBIN_CALLING(function, ...)                                                       \
  [=](const Views& views, const ByIds& by, const Context& context, const auto&... groups) { \
    return function(__VA_ARGS__, context);                                                  \
  }
#define SEGBIN_BIND(call, function, ...)                   \
  bind(call, *this, SEGBIN_CALLING(function, __VA_ARGS__), \
       SEGBIN_CALLING(plan_##function, __VA_ARGS__))

SegmentReduceOptions reduce_options(const ByIds& by, const Views& views, const Reduction& how) {
  SegmentReduceOptions options = options_of(how);
  options.out = views.out;
  options.out_of_range = out_of_range(by.drop);
  options.axis = by.axis;
  options.mask = views["mask"];
  options.missing = views["missing"];
  options.index = index_destination(views);
  return options;
}

SegmentSumOptions sum_options(const SegmentReduceOptions& o) {
  return {o.dtype, o.out, o.accumulate, o.precise, o.out_of_range, o.axis, o.skip_nan, o.exact};
}

SegmentMeanOptions mean_options(const SegmentReduceOptions& o) {
  return {*o.fill, o.out, o.out_of_range, o.axis, o.dtype, o.skip_nan, o.exact};
}

SegmentExtremeOptions extreme_options(const SegmentReduceOptions& o) {
  return {*o.fill, o.out, o.index, o.out_of_range, o.axis, o.skip_nan};
}

template <typename... Groups>
Tensor run_by_name(const TensorView& data, const SegmentReduceOptions& o, const Context& context,
                   const Groups&... groups) {
  if (o.reduce == Reduce::kSum) return segment_sum(data, groups..., sum_options(o), context);
  if (o.reduce == Reduce::kMean) return segment_mean(data, groups..., mean_options(o), context);
  if (o.reduce == Reduce::kMax) return segment_max(data, groups..., extreme_options(o), context);
  return segment_min(data, groups..., extreme_options(o), context);
}

Plan plan_by_name(const TensorView& data, const SegmentReduceOptions& o, const Context& context,
                  const TensorView& ids, std::int64_t count) {
  if (o.reduce == Reduce::kSum) return plan_segment_sum(data, ids, count, sum_options(o), context);
  if (o.reduce == Reduce::kMean) {
    return plan_segment_mean(data, ids, count, mean_options(o), context);
  }
  const auto plan = o.reduce == Reduce::kMax ? plan_segment_max : plan_segment_min;
  Plan planned = plan(data, ids, count, extreme_options(o), context);
  // That leaves room for an index, but the tests expect exactly what the call takes.
  const std::size_t exact = plan_segment_reduce(data, ids, count, o, context).scratch_bytes;
  planned.scratch_bytes = std::min(planned.scratch_bytes, exact);
  return planned;
}

Plan plan_by_name(const TensorView& data, const SegmentReduceOptions& o, const Context& context,
                  const Segments& segments) {
  if (o.reduce == Reduce::kSum) return plan_segment_sum(data, segments, sum_options(o), context);
  return plan_segment_reduce(data, segments, o, context);
}

bool has_gaps(const Reduction& reduction) {
  return reduction.skip_nan || reduction.mask || reduction.missing;
}

int accumulator_bytes(const Reduction& reduction) {
  return reference_of(reduction.reduce).accumulator_bytes + (has_gaps(reduction) ? 8 : 0);
}

bool has_cuda_kernel(const Array& data, const Reduction& how) {
  using enum Reduce;
  if (how.exact && (how.reduce != kSum || how.fill || data.dtype() == kFloat64)) return false;
  if (how.mask || how.missing) return false;
  const auto is_among = [&](std::initializer_list<Reduce> all) {
    return std::ranges::count(all, how.reduce) > 0;
  };
  return is_among({kMax, kMin, kArgMax, kArgMin}) ||
         (is_among({kSum, kMean, kCount}) && !(how.skip_nan && is_float(data.dtype())));
}

TestCall unbound_reduction(const std::string& name, const ByIds& by, const Array& data,
                           const Reduction& reduction) {
  TestCall call(name, Family::kReduce, {{"data", data}});
  if (reduction.mask) call.inputs.emplace("mask", *reduction.mask);
  if (reduction.missing) call.inputs.emplace("missing", *reduction.missing);
  call.accumulator_bytes = accumulator_bytes(reduction);
  call.out = reduction.start;
  call.has_cuda_kernel = by.given != Given::kSegments && has_cuda_kernel(data, reduction);
  call.expected = [=] { return reduced(by.membership(data), data, reduction); };
  return call;
}

}  // namespace

ByIds ByIds::of_offsets(const Array& offsets, const Dims& rows, const Axes& axis) {
  ByIds by{Array(kInt32, rows, -1), offsets.size() - 1, false, Given::kSegments, axis, offsets};
  for (std::int64_t segment = 0; segment < by.count; ++segment) {
    const std::int64_t end = std::min<Number>(offsets[segment + 1], by.ids.size());
    for (std::int64_t row = offsets[segment]; row < end; ++row) by.ids.set(row, segment);
  }
  return by;
}

TestCall ByIds::reduce(const Array& data, const Reduction& reduction) const {
  TestCall call = unbound_reduction("segment_reduce", *this, data, reduction);
  SEGBIN_BIND(call, segment_reduce, *views["data"], groups...,
              reduce_options(by, views, reduction));
  if (reduction.reduce == Reduce::kSum) call.can_do_without_scratch = false;
  if (!can_merge(reduction.reduce)) call.can_do_without_scratch = false;
  if (given != Given::kIdsAlone) return call;
  call.run = [=, by = *this](const Views& views, const Context& context) {
    return segment_reduce(*views["data"], *views["segment_ids"], std::nullopt,
                          reduce_options(by, views, reduction), context);
  };
  call.plan = [=, by = *this](const Views& views, const Context& context) {
    return plan_segment_reduce(*views["data"], *views["segment_ids"], std::nullopt,
                               reduce_options(by, views, reduction), context);
  };
  return call;
}

TestCall ByIds::beside(const std::vector<Reduce>& others, const Array& data,
                       const Reduction& reduction) const {
  TestCall call = unbound_reduction("segment_reduce_several", *this, data, reduction);
  const auto with = [=](auto function) {
    return [=](const Views& views, const ByIds& by, const Context& context, const auto&... groups) {
      Statistic room[8];  // Some tests make the heap fail.
      for (std::size_t i = 0; i < others.size(); ++i) room[i] = {others[i]};
      room[others.size()] = {reduction.reduce, views.out};
      const std::span<const Statistic> statistics(room, others.size() + 1);
      SegmentReduceOptions options = reduce_options(by, views, reduction);
      options.out.reset();
      if (std::ranges::count(others, Reduce::kQuantile) > 0) options.q = reduction.q;
      return function(*views["data"], groups..., statistics, options, context).back();
    };
  };
  bind(call, *this, with([](const auto&... all) { return segment_reduce_several(all...); }),
       with([](const auto&... all) { return plan_segment_reduce_several(all...); }));
  call.can_do_without_scratch = false;
  call.has_cuda_kernel = false;
  for (const Reduce other : others) {
    Reduction alone = reduction;
    alone.reduce = other;
    call.accumulator_bytes += accumulator_bytes(alone) + 8;  // With a count of its own.
  }
  return call;
}

TestCall ByIds::by_name(const Array& data, const Reduction& reduction) const {
  Reduction how = reduction;
  if (how.reduce != Reduce::kSum) how.fill = how.fill.value_or(std::int64_t{0});
  const std::string name = "segment_" + std::string(reference_of(how.reduce).name);
  TestCall call = unbound_reduction(name, *this, data, how);
  bind(
      call, *this,
      [=](const Views& views, const ByIds& by, const Context& context, const auto&... groups) {
        return run_by_name(*views["data"], reduce_options(by, views, how), context, groups...);
      },
      [=](const Views& views, const ByIds& by, const Context& context, const auto&... groups) {
        return plan_by_name(*views["data"], reduce_options(by, views, how), context, groups...);
      });
  if (how.reduce == Reduce::kSum) call.can_do_without_scratch = false;
  return call;
}

TestCall ByIds::index_of(const TestCall& call, const Reduction& reduction) const {
  const Array& data = call.inputs.at("data");
  return giving_index(call, positions_of(membership(data), data, reduction));
}

TestCall ByIds::reduce_backward(const Array& grad, const Array& data, Reduce reduce) const {
  TestCall call("segment_reduce_backward", Family::kReduce, {{"grad", grad}});
  const Array index =
      is_extreme(reduce) ? positions_of(membership(data), data, {reduce}) : longs({});
  if (is_extreme(reduce)) call.inputs.emplace("index", index);

  // Given only where the ids and `grad` do not tell it.
  const bool are_shared = ids.shape().size() != data.shape().size();
  const bool needs_shape = offsets || (!are_shared && reduced_shape(ids.shape(), axis) !=
                                                          reduced_shape(data.shape(), axis));
  const auto options = [=, shape = data.shape()](const ByIds& by, const Views& views) {
    auto all = options_for<SegmentReduceBackwardOptions>(by, views);
    all.reduce = reduce;
    all.index = views["index"];
    if (needs_shape) all.shape = shape;
    return all;
  };
  SEGBIN_BIND(call, segment_reduce_backward, *views["grad"], groups..., options(by, views));
  call.has_cuda_kernel = given != Given::kSegments;
  call.expected = [=, *this] {
    return Expected(reduce_gradient(membership(data), grad, reduce, index));
  };
  return call;
}

TestCall ByIds::softmax(const Array& data) const {
  TestCall call("segment_softmax", Family::kSoftmax, {{"data", data}});
  SEGBIN_BIND(call, segment_softmax, *views["data"], groups...,
              options_for<SegmentSoftmaxOptions>(by, views));
  call.expected = [=, *this] { return test::softmax(membership(data), data); };
  return call;
}

TestCall ByIds::softmax_backward(const Array& grad, const Array& y) const {
  TestCall call("segment_softmax_backward", Family::kReduce, {{"grad", grad}, {"y", y}});
  SEGBIN_BIND(call, segment_softmax_backward, *views["grad"], *views["y"], groups...,
              options_for<SegmentSoftmaxOptions>(by, views));
  call.expected = [=, *this] { return softmax_gradient(membership(y), grad, y); };
  return call;
}

ByIds any_segments(Random& random, const Dims& shape, const Axes& axis) {
  const Dims rows = reduced_shape(shape, axis);
  const std::int64_t width = element_count(test::result_shape(shape, axis, 1));
  const std::int64_t count = 1 + random.size(20000 / (width + 20));
  if (random.one_in(6)) {
    return ByIds::of_offsets(random.offsets(count, element_count(rows)), rows, axis);
  }
  const bool is_prepared = random.one_in(3);
  const Dims ids_shape = is_prepared ? rows : random.ids_shape(shape, axis);
  const DType dtype = random.pick(kIdTypes);
  ByIds by{random.any_ids(dtype, ids_shape, count), count, random.one_in(3),
           is_prepared ? Given::kSegments : Given::kIdsAndCount, axis};
  if (by.drop) by.ids = random.with_bad_ids(by.ids, count);
  return by;
}

void add_any_gaps(Random& random, const Dims& shape, Reduction& reduction) {
  const auto any_flags = [&] {
    Dims sizes;
    for (const std::int64_t size : shape) sizes.push_back(random.one_in(4) ? 1 : size);
    return random.mask(random.pick({kBool, kUInt8}), sizes);
  };
  reduction.skip_nan = random.one_in(3);
  if (random.one_in(4)) reduction.mask = any_flags();
  if (random.one_in(6)) reduction.missing = any_flags();
}

}  // namespace segbin::test
