#include "support/bin_calls.h"

#include <algorithm>
#include <array>
#include <future>
#include <span>

#include "reference/keys.h"
#include "segbin/histogram.h"
#include "support/segment_calls.h"

namespace segbin::test {
namespace {

Dims without_first(const Dims& dims) { return std::span(dims.begin() + 1, dims.end()); }

Array only_coordinate(const Array& sample) {
  return sample.reshaped(without_first(sample.shape()));
}

/// Made at their first use, since making them is a call that may be meant to fail.
std::shared_future<std::vector<Bins>> bins_for(const std::vector<Array>& edges) {
  return std::async(std::launch::deferred, [edges] {
    std::vector<Bins> bins;
    bins.reserve(edges.size());
    for (const Array& each : edges) bins.emplace_back(view_of(each));
    return bins;
  });
}

/// It allocates nothing, as some tests make the heap fail.
class Coordinates {
 public:
  Coordinates(const TensorView& sample, const std::vector<Bins>& bins)
      : all_{at(sample, bins, 0), at(sample, bins, 1), at(sample, bins, 2)}, size_(bins.size()) {}

  operator std::span<const Coordinate>() const { return std::span(all_).first(size_); }

 private:
  static Coordinate at(const TensorView& sample, const std::vector<Bins>& bins, std::int64_t d) {
    d = std::min(d, std::ssize(bins) - 1);
    const auto* data = static_cast<const std::byte*>(sample.data());
    if (data != nullptr && sample.size() > 0) data += d * sample.byte_strides()[0];
    const TensorView values =
        TensorView::from_byte_strides(data, sample.dtype(), without_first(sample.shape()),
                                      without_first(sample.byte_strides()), sample.byte_order());
    return {values.on(sample.device()), bins[d]};
  }

  std::array<Coordinate, 3> all_;
  std::size_t size_;
};

std::int64_t cells_of(const std::vector<Array>& edges) {
  std::int64_t cells = 1;
  for (const Array& each : edges) cells *= each.size() - 1;
  return cells;
}

/// With the axes of the grid in the place of `axis`.
Expected unflattened(Expected flat, int axis, const std::vector<Array>& edges) {
  Dims shape;
  for (int i = 0; i < flat.low.shape().size(); ++i) {
    if (i != axis) {
      shape.push_back(flat.low.shape()[i]);
      continue;
    }
    for (const Array& each : edges) shape.push_back(each.size() - 1);
  }
  flat.low = flat.low.reshaped(shape);
  flat.high = flat.high.reshaped(shape);
  return flat;
}

/// The call by ids that must give the same, with its inputs under their new names.
TestCall like_segments(const ByBins& by, const TestCall& by_ids, const char* name) {
  TestCall call = by_ids;
  call.name = name;
  call.has_cuda_kernel = false;
  call.groups += call.inputs.at("segment_ids").size();
  call.inputs.erase("segment_ids");
  call.inputs.emplace("x", by.sample);
  const Array values = call.inputs.extract("data").mapped();
  call.inputs.emplace("values", values);
  const std::vector<bool> reduced = reduced_axes(by.axis, values.shape().size());
  const auto first = static_cast<int>(std::ranges::find(reduced, true) - reduced.begin());
  call.expected = [=] { return unflattened(by_ids.expected(), first, by.edges); };
  return call;
}

ByIds as_ids(const ByBins& by) {
  return {grid_ids_of(by.sample, by.edges), cells_of(by.edges), true, Given::kIdsAndCount, by.axis};
}

SegmentReduceOptions reduce_options(const Axes& axis, const Views& views, const Reduction& how) {
  SegmentReduceOptions options = options_of(how);
  options.axis = axis;
  options.mask = views["mask"];
  options.missing = views["missing"];
  return options;
}

}  // namespace

TestCall ByBins::count(Bincount how) const {
  how.x = grid_ids_of(sample, edges);
  how.length = cells_of(edges);
  how.drop = true;
  how.axis = axis;
  const bool is_line = edges.size() == 1;
  TestCall call(how);
  call.name = is_line ? "histogram" : "histogramdd";
  call.has_cuda_kernel = false;
  if (how.exact) {
    call.groups = how.x.size() + element_count(result_shape(how.x.shape(), axis, cells_of(edges)));
  }
  call.inputs.erase("x");
  call.inputs.emplace(is_line ? "a" : "sample", is_line ? only_coordinate(sample) : sample);
  const auto calling = [&](auto line, auto grid) {
    return [=, bins = bins_for(edges)](const Views& views, const Context& context) {
      const HistogramOptions options{views["weights"], views["mask"],  how.axis, how.dtype,
                                     views.out,        how.accumulate, how.exact};
      if (is_line) return line(*views["a"], bins.get()[0], options, context);
      return grid(Coordinates(*views["sample"], bins.get()), options, context);
    };
  };
  call.run = calling(histogram, histogramdd);
  call.plan = calling(plan_histogram, plan_histogramdd);
  call.expected = [how, all = edges] {
    const Expected flat = reference(how);
    return unflattened(flat, flat.low.shape().size() - 1, all);
  };
  return call;
}

TestCall ByBins::reduce(const Array& values, const Reduction& reduction) const {
  TestCall call = like_segments(*this, as_ids(*this).reduce(values, reduction), "binned_reduce");
  const auto calling = [&](auto function) {
    return [=, along = axis, bins = bins_for(edges)](const Views& views, const Context& context) {
      SegmentReduceOptions options = reduce_options(along, views, reduction);
      options.out = views.out;
      return function(Coordinates(*views["x"], bins.get()), *views["values"], options, context);
    };
  };
  call.run = calling(binned_reduce);
  call.plan = calling(plan_binned_reduce);
  return call;
}

TestCall ByBins::beside(Reduce other, const Array& values, const Reduction& reduction) const {
  TestCall call = like_segments(*this, as_ids(*this).beside({other}, values, reduction),
                                "binned_reduce_several");
  const auto calling = [&](auto function) {
    return [=, along = axis, bins = bins_for(edges)](const Views& views, const Context& context) {
      const std::array both{Statistic{other}, Statistic{reduction.reduce, views.out}};
      return function(Coordinates(*views["x"], bins.get()), *views["values"], both,
                      reduce_options(along, views, reduction), context)[1];
    };
  };
  call.run = calling(binned_reduce_several);
  call.plan = calling(plan_binned_reduce_several);
  return call;
}

TestCall ByBins::ids() const {
  const Array x = only_coordinate(sample);
  TestCall call("bin_ids", Family::kCount, {{"x", x}});
  const auto calling = [&](auto function) {
    return [=, bins = bins_for(edges)](const Views& views, const Context& context) {
      return function(*views["x"], bins.get()[0], {views.out}, context);
    };
  };
  call.run = calling(bin_ids);
  call.plan = calling(plan_bin_ids);
  call.expected = [x, only = edges[0]] { return Expected(bins_of(x, only)); };
  return call;
}

}  // namespace segbin::test
