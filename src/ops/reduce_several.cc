// Several reductions of the same data. Those that keep the same state share one problem.
#include <algorithm>
#include <deque>
#include <functional>
#include <new>
#include <vector>

#include "core/overlap.h"
#include "ops/reduction.h"
#include "segbin/histogram.h"

namespace segbin {
namespace {

using ops::fail;
using reducers::ReduceProblem;

constexpr std::string_view kBySegments = "segment_reduce_several";

/// Whether the one output of `guest` can be read from the slots of `host`.
bool can_serve(const ReduceProblem& host, const ReduceProblem& guest) {
  const reducers::Reducer own = host.reducer;
  if (!own.traits().can_merge || host.exact || guest.exact ||
      host.outputs.size() == reducers::kMaxOutputs)
    return false;
  if (guest.outputs[0].part == reducers::kCount) return !own.has_gaps || size_of(own.working) == 8;
  if (own.working != guest.reducer.working) return false;
  const Reduce state = reducers::state_of(own.reduce);
  const bool is_alike = state == reducers::state_of(guest.reducer.reduce);
  if (core::is_float(own.working)) return is_alike && host.precise_width == guest.precise_width;
  return is_alike || (state == Reduce::kVar && guest.reducer.is_sum());
}

class Several {
 public:
  Several(std::string_view op, const TensorView& data, const ops::SegmentIds& ids,
          std::span<const Statistic> statistics, const SegmentReduceOptions& options,
          const Context& context)
      : options_(options_for_each(op, statistics, options)),
        requests_(requests_for(op, data.dtype(), options_)),
        source_(op, data, ids, first_with_out(requests_), context) {
    for (const ops::Request& request : requests_) reductions_.emplace_back(source_, request);
  }

  std::vector<Plan> plan() {
    std::vector<MutableTensorView> layouts;
    for (const ops::Reduction& reduction : reductions_)
      layouts.push_back(reduction.call().layout());
    const std::vector<ReduceProblem> members = problems(layouts);
    const Plan whole = reductions_[0].call().plan(
        [&](const MutableTensorView& /*first*/) { return reducers::JointProblem{members}; });
    std::vector<Plan> plans;
    plans.reserve(layouts.size());
    for (const MutableTensorView& layout : layouts) {
      plans.push_back({layout.dtype(), layout.shape(), whole.scratch_bytes});
    }
    return plans;
  }

  std::vector<Tensor> run() {
    std::vector<Tensor> results;
    for (const ops::Reduction& reduction : reductions_) {
      results.push_back(reduction.call().obtain_result());
    }
    const std::vector<ReduceProblem> members = problems(results);
    if (reductions_[0].call().solve(reducers::JointProblem{members}) == core::Outcome::kBadId) {
      source_.report_bad_id();
    }
    return results;
  }

 private:
  static std::vector<SegmentReduceOptions> options_for_each(std::string_view op,
                                                            std::span<const Statistic> statistics,
                                                            const SegmentReduceOptions& options) {
    if (statistics.empty()) fail(ErrorCode::kInvalidValue, {op, "statistics"}, "must not be empty");
    if (options.out || options.accumulate || options.index) {
      fail(ErrorCode::kInvalidValue, op, "out, accumulate and index are for a single reduction");
    }
    const bool has_quantile =
        std::ranges::count(statistics, Reduce::kQuantile, &Statistic::reduce) > 0;
    std::vector<SegmentReduceOptions> all;
    for (const auto& [reduce, out] : statistics) {
      for (const SegmentReduceOptions& earlier : all) {
        if (!out || !earlier.out || out->data() == nullptr || !core::overlap(*out, *earlier.out))
          continue;
        fail(ErrorCode::kInvalidValue, {op, "out"}, "must not overlap that of another statistic");
      }
      SegmentReduceOptions& own = all.emplace_back(options);
      own.reduce = reduce;
      own.out = out;
      if (has_quantile && reduce != Reduce::kQuantile) own.q = {};
    }
    return all;
  }

  static std::vector<ops::Request> requests_for(std::string_view op, DType data,
                                                const std::vector<SegmentReduceOptions>& all) {
    std::vector<ops::Request> requests;
    for (const SegmentReduceOptions& options : all) {
      ops::Request& request = requests.emplace_back(op, data, options);
      request.kernels = ops::Kernels::kCpuOnly;
      request.is_alone = false;
    }
    return requests;
  }

  static const ops::Request& first_with_out(const std::vector<ops::Request>& requests) {
    const auto found = std::ranges::find_if(
        requests, [](const ops::Request& request) { return request.options.out.has_value(); });
    return found != requests.end() ? *found : requests[0];
  }

  template <typename View>
  std::vector<ReduceProblem> problems(const std::vector<View>& results) {
    std::vector<ReduceProblem> members;
    std::vector<ReduceProblem> all;
    all.reserve(results.size());
    for (std::size_t i = 0; i < results.size(); ++i)
      all.push_back(reductions_[i].problem(results[i]));
    // Larger states go first, because a smaller one can often be read from them.
    for (int fields = reducers::kMaxFields; fields >= 0; --fields) {
      for (const ReduceProblem& own : all) {
        if (own.reducer.fields().count != fields) continue;
        const auto host = std::ranges::find_if(
            members, [&](const ReduceProblem& member) { return can_serve(member, own); });
        if (host != members.end()) {
          host->outputs.push_back(own.outputs[0]);
        } else {
          members.push_back(own);
        }
      }
    }
    return members;
  }

  std::vector<SegmentReduceOptions> options_;
  std::vector<ops::Request> requests_;
  ops::Source source_;
  std::deque<ops::Reduction> reductions_;
};

/// `finish` is `Several::run` or `Several::plan`.
template <typename Finish>
auto several(std::string_view op, const TensorView& data, const ops::SegmentIds& ids,
             std::span<const Statistic> statistics, const SegmentReduceOptions& options,
             const Context& context, Finish finish) {
  try {
    return std::invoke(finish, Several(op, data, ids, statistics, options, context));
  } catch (const std::bad_alloc&) {
    fail(ErrorCode::kOutOfMemory, op, "cannot allocate the list of its reductions");
  }
}

template <typename Finish>
auto several_by_bins(std::span<const Coordinate> x, const TensorView& values,
                     std::span<const Statistic> statistics, const SegmentReduceOptions& options,
                     const Context& context, Finish finish) {
  constexpr std::string_view kByBins = "binned_reduce_several";
  ops::Sample sample(kByBins, "x", x);
  ops::require_reals(kByBins, {"values", &values});
  return several(kByBins, values, ops::SegmentIds(sample), statistics, options, context, finish);
}

}  // namespace

std::vector<Tensor> segment_reduce_several(const TensorView& data, const TensorView& segment_ids,
                                           std::optional<std::int64_t> num_segments,
                                           std::span<const Statistic> statistics,
                                           const SegmentReduceOptions& options,
                                           const Context& context) {
  const ops::SegmentIds ids(segment_ids, num_segments, options.out_of_range);
  return several(kBySegments, data, ids, statistics, options, context, &Several::run);
}

std::vector<Tensor> segment_reduce_several(const TensorView& data, const Segments& segments,
                                           std::span<const Statistic> statistics,
                                           const SegmentReduceOptions& options,
                                           const Context& context) {
  return several(kBySegments, data, ops::SegmentIds(segments), statistics, options, context,
                 &Several::run);
}

std::vector<Plan> plan_segment_reduce_several(const TensorView& data, const TensorView& segment_ids,
                                              std::optional<std::int64_t> num_segments,
                                              std::span<const Statistic> statistics,
                                              const SegmentReduceOptions& options,
                                              const Context& context) {
  const ops::SegmentIds ids(segment_ids, num_segments, options.out_of_range);
  return several(kBySegments, data, ids, statistics, options, context, &Several::plan);
}

std::vector<Plan> plan_segment_reduce_several(const TensorView& data, const Segments& segments,
                                              std::span<const Statistic> statistics,
                                              const SegmentReduceOptions& options,
                                              const Context& context) {
  return several(kBySegments, data, ops::SegmentIds(segments), statistics, options, context,
                 &Several::plan);
}

std::vector<Tensor> binned_reduce_several(std::span<const Coordinate> x, const TensorView& values,
                                          std::span<const Statistic> statistics,
                                          const SegmentReduceOptions& options,
                                          const Context& context) {
  return several_by_bins(x, values, statistics, options, context, &Several::run);
}

std::vector<Plan> plan_binned_reduce_several(std::span<const Coordinate> x,
                                             const TensorView& values,
                                             std::span<const Statistic> statistics,
                                             const SegmentReduceOptions& options,
                                             const Context& context) {
  return several_by_bins(x, values, statistics, options, context, &Several::plan);
}

}  // namespace segbin
