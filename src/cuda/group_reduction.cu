#include "cuda/group_reduction.h"

#include <type_traits>
#include <variant>

#include "core/dtypes.h"
#include "cuda/group_kernels.h"

namespace segbin::cuda {
namespace {

using reducers::ReduceProblem;

/// An extreme always keeps its position, which costs little beside the load and halves the number
/// of kernels.
const reducers::Traits& traits_of(const ReduceProblem& problem) {
  const Reduce reduce = problem.reducer.reduce;
  return reducers::traits_of(reducers::with_position(reduce).value_or(reduce));
}

/// Integers are reduced in 64 bits, except for a mean, which uses float64.
DType working_dtype_of(const ReduceProblem& problem) {
  const DType working = problem.reducer.working;
  if (problem.reducer.reduce == Reduce::kMean) return DType::kFloat64;
  return working == DType::kInt32 ? DType::kInt64 : working;
}

std::int64_t state_bytes(const ReduceProblem& problem) {
  return size_of(working_dtype_of(problem)) * (traits_of(problem).keeps_positions ? 2 : 1);
}

Rows rows_of(const ReduceProblem& problem, Indices order) {
  const TensorView& data = problem.data;
  const std::int64_t width = problem.width;
  // Weights, and data with several axes of rows, have no one stride unless they are dense.
  const bool is_flattened = data.rank() == 0 || data.shape()[0] * width != data.size();
  return {Array(data),
          width,
          is_flattened ? width * size_of(data.dtype()) : data.byte_strides()[0],
          !is_flattened || data.is_dense(),
          order,
          problem.keys.length,
          problem.keys.bins,
          problem.gaps.skips_nan};
}

/// For a kernel that reads `size` elements of `dtype` at a time.
Results results_of(const ReduceProblem& problem, DType dtype, int size) {
  const Destination unwanted = {Array(*problem.outputs[0].view)};
  Results results = {unwanted, unwanted, problem.accumulate,
                     problem.reducer.reduce == Reduce::kMean};
  for (const reducers::Output& output : problem.outputs) {
    const bool is_position = output.part == reducers::kPositionField;
    Destination& destination = is_position ? results.positions : results.values;
    destination = {Array(*output.view), true};
    destination.has_packs = (is_position || output.view->dtype() == dtype) &&
                            destination.array.has_packs(problem.width, size);
    if (!output.fill) continue;
    destination.has_fill = true;
    if (const auto* const whole = std::get_if<std::int64_t>(&*output.fill)) {
      destination.whole_fill = *whole;
    } else {
      destination.real_fill = std::get<double>(*output.fill);
    }
  }
  return results;
}

}  // namespace

/// Chooses the kernels. Each takes time to compile, so only common data has a plain reader.
struct GroupReduction::Launch {
  void sum() const {
    using reducers::Sum;
    const DType working = working_dtype_of(plan.problem_);
    if (working == DType::kFloat32) {
      with_first_of<Sum::In<float>, Plain<Float16>, Plain<BFloat16>, Plain<float>,
                    Plain<float, 1>>();
    } else if (working == DType::kFloat64) {
      with_first_of<Sum::In<double>, Plain<Float16>, Plain<BFloat16>, Plain<float>, Plain<float, 1>,
                    Plain<double>, Plain<double, 1>>();
    } else {
      with_first_of<Sum::In<std::int64_t>, Plain<std::int32_t>, Plain<std::int64_t>>();
    }
  }

  template <typename Extreme>
  void extreme() const {
    const DType working = working_dtype_of(plan.problem_);
    if (working == DType::kFloat32) {
      with_first_of<typename Extreme::template In<float>, Plain<Float16>, Plain<BFloat16>,
                    Plain<float>, Plain<float, 1>>();
    } else if (working == DType::kFloat64) {
      with_first_of<typename Extreme::template In<double>>();
    } else if (working == DType::kInt64) {
      with_first_of<typename Extreme::template In<std::int64_t>>();
    } else {
      with_first_of<typename Extreme::template In<std::uint64_t>>();
    }
  }

  template <typename Reader>
  bool suits() const {
    return rows.elements.dtype() == dtype_of<typename Reader::Element>() && rows.has_stride &&
           !rows.order.is_wide && rows.elements.has_packs(rows.width, Reader::kSize);
  }

  template <typename R, typename... Readers>
  void with_first_of() const {
    if (!((suits<Readers>() && (with<R, Readers>(), true)) || ...)) with<R, Any<Working<R>>>();
  }

  template <typename R, typename Reader>
  void with() const {
    using T = typename Reader::Element;
    const Queue& queue = plan.queue_;
    const Results results = results_of(plan.problem_, dtype_of<T>(), Reader::kSize);
    auto* const long_groups = scratch.at<LongGroups>(plan.long_groups_at_);
    auto* const pieces = scratch.at<typename R::State>(plan.pieces_at_);
    const std::int64_t piece_slots = plan.splits_ ? plan.most_long_groups_ : 0;
    if (plan.most_long_groups_ > 0) queue.clear(long_groups, sizeof(LongGroups));
    queue.launch(reduce_short_runs<R, Reader>,
                 thread_for_each((piece_slots + groups.count) * (rows.width / Reader::kSize)),
                 groups, rows, results, long_groups, piece_slots, pieces);
    if (plan.most_long_groups_ == 0) return;

    const auto finish_by = [&]<typename Source>(const Source& source) {
      // Only the device knows how many groups are long, so the grid is all that runs at once.
      Grid grid = {0, kWarpSize + kLoaders, kLongGroupSharedBytes};
      grid.blocks =
          std::min(queue.resident_blocks(reduce_long_groups<R, Source>, grid),
                   plan.most_long_groups_ * core::ceil_div(rows.width, Source::kStripColumns));
      queue.launch(reduce_long_groups<R, Source>, grid, groups, source, rows.width, results,
                   long_groups);
    };
    if constexpr (std::is_floating_point_v<Working<R>> && !kKeepsPositions<R>) {
      constexpr bool kIsCommon = core::working_dtype(dtype_of<T>()) == dtype_of<Working<R>>();
      using Chosen = std::conditional_t<kIsCommon, Reader, Any<Working<R>>>;
      if (!plan.splits_) return finish_by(ByRows<R, Chosen>{rows});
    }
    if constexpr (sizeof(typename R::State) >= 8) finish_by(ByPieces<R>{pieces, rows.width});
  }

  const GroupReduction& plan;
  const Groups& groups;
  const core::Scratch& scratch;
  Rows rows;
};

GroupReduction::GroupReduction(const Queue& queue, const ReduceProblem& problem,
                               core::ScratchLayout& layout)
    : queue_(queue),
      problem_(problem),
      splits_(!problem.reducer.traits().is_ordered || problem.precise_width > 0 ||
              core::is_integer(problem.reducer.working)),
      most_long_groups_(
          problem.keys.rows() > kShortRows ? core::ceil_div(problem.keys.rows(), kShortRows) : 0),
      long_groups_at_(layout.reserve(
          most_long_groups_ > 0 ? sizeof(LongGroups) + most_long_groups_ * sizeof(std::int64_t)
                                : 0)),
      pieces_at_(layout.reserve(
          splits_ ? core::Int128{most_long_groups_} * problem.width * state_bytes(problem) : 0)) {}

void GroupReduction::run(const Groups& groups, const core::Scratch& scratch) const {
  const Launch launch = {*this, groups, scratch, rows_of(problem_, groups.order)};
  const Reduce reduce = traits_of(problem_).reduce;
  if (reduce == Reduce::kArgMax) {
    launch.extreme<reducers::ArgExtreme<true>>();
  } else if (reduce == Reduce::kArgMin) {
    launch.extreme<reducers::ArgExtreme<false>>();
  } else {
    launch.sum();
  }
}

}  // namespace segbin::cuda
