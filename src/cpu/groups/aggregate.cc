#include <algorithm>
#include <optional>

#include "core/dtypes.h"
#include "cpu/groups/backend.h"
#include "cpu/groups/entry_block.h"
#include "cpu/groups/reduce.h"
#include "cpu/groups/reduce_kernels.h"

namespace segbin::cpu {
namespace {

using core::Range;

/// The gradient for the weights: a dot product for each edge and head, taken in the order of the
/// targets, so that only the sources' rows come from afar.
template <typename T>
class EdgeDots {
 public:
  explicit EdgeDots(const core::AggregateWeightBackwardProblem& problem)
      : edges_(problem.graph.by_target.view()),
        kernels_(reduce_kernels(kDType)),
        is_mean_(problem.reduce == Reduce::kMean),
        result_(problem.result, problem.result.size() / edges_.groups.entry_count()),
        length_(problem.grad.size() / edges_.groups.count / result_.width()),
        grad_(problem.grad, row_width()),
        x_(problem.x, row_width()) {
    if (problem.index != nullptr) winners_.emplace(*problem.index, row_width());
  }

  /// At least 1, as a `RowPicker` needs, even if it will never be asked for a row.
  std::int64_t row_width() const { return std::max<std::int64_t>(result_.width() * length_, 1); }

  void run(Range entries) const {
    const std::int64_t piece = std::clamp<std::int64_t>(length_, 1, kMaxColumns);
    const bool is_in_place =
        x_.dtype() == kDType && x_.has_plain_rows() && grad_.has_plain_rows() && !winners_;
    for (const Range heads : core::Chunks({0, result_.width()}, kMaxColumns / piece)) {
      const std::int64_t buffered = is_in_place ? heads.size : heads.size * piece;
      const std::int64_t capacity = EntryBlock::capacity(buffered * sizeof(std::int64_t));
      for (const Range some : core::Chunks(entries, capacity)) {
        run_block(EntryBlock(edges_.groups, {0, edges_.groups.count}, some), heads);
      }
    }
  }

 private:
  static constexpr DType kDType = dtype_of<T>();
  // Longer heads are cut in the same way in every layout, which so cannot change the bits.
  static constexpr std::int64_t kMaxColumns = kTileBytes / sizeof(std::int64_t);

  /// Several heads are taken together only if they are short enough to be taken whole.
  void run_block(const EntryBlock& block, Range heads) const {
    alignas(core::kCacheLineBytes) T dots[kMaxColumns];
    std::fill_n(dots, block.size() * heads.size, 0);
    for (const Range piece : core::Chunks({heads.first * length_, length_}, kMaxColumns)) {
      const Range columns{piece.first, heads.size * piece.size};
      TileBuffer grad_buffer;
      TileBuffer x_buffer;
      const PickedRows grad = load(grad_, block.slot_rows(), block, columns, grad_buffer);
      const PickedRows x = load(x_, block.rows_in(edges_.neighbours), block, columns, x_buffer);
      kernels_.add_dots(grad, x, heads.size, piece.size, dots);
    }
    for (std::int64_t i = 0; is_mean_ && i < block.size(); ++i) {
      const auto size = static_cast<T>(edges_.groups.size_of(block.slots()[i]));
      for (std::int64_t head = 0; head < heads.size; ++head) dots[i * heads.size + head] /= size;
    }
    result_.write(block.positions(), heads, kDType, dots);
  }

  /// Where another edge holds the extreme both factors are cleared, as either may be infinite.
  PickedRows load(const RowPicker& factor, RowList list, const EntryBlock& block, Range columns,
                  TileBuffer& staging) const {
    if (!winners_) return factor.view(list, columns, kDType, staging.bytes);
    TileBuffer rows;
    TileBuffer indices;
    kernels_.mask(factor.view(list, columns, kDType, rows.bytes),
                  winners_->view(block.slot_rows(), columns, DType::kInt64, indices.bytes),
                  block.positions().numbers, columns.size, staging.bytes);
    return PickedRows::packed(staging.bytes, list.count, columns.size);
  }

  core::Edges edges_;
  const ReduceKernels& kernels_;
  bool is_mean_;
  RowPlacer result_;
  std::int64_t length_;  // Of a head.
  RowPicker grad_;
  RowPicker x_;
  std::optional<RowPicker> winners_;  // Only ever compared, so its values need no check.
};

}  // namespace

void run(const core::AggregateProblem& problem, const Context& context) {
  reduce_groups({.data = problem.x,
                 .edges = problem.graph.by_target.view(),
                 .result = problem.result,
                 .reduce = problem.reduce,
                 .weight = problem.weight,
                 .index = problem.index},
                core::Threads(context));
}

void run(const core::AggregateBackwardProblem& problem, const Context& context) {
  const core::Groups by_target = problem.graph.by_target.groups.view();
  reduce_groups({.data = problem.grad,
                 .edges = problem.graph.by_source.view(),
                 .result = problem.result,
                 .reduce = Reduce::kSum,
                 .weight = problem.weight,
                 .divisors = problem.reduce == Reduce::kMean ? &by_target : nullptr,
                 .winners = problem.index},
                core::Threads(context));
}

void run(const core::AggregateWeightBackwardProblem& problem, const Context& context) {
  if (problem.result.size() == 0) return;
  const std::int64_t edges = problem.result.shape()[0];
  core::visit_dtype<float, double>(
      working_dtype(problem.x.dtype()), [&]<typename T>(std::type_identity<T>) {
        const EdgeDots<T> dots(problem);
        const double nanoseconds = edges * (4 + 0.04 * dots.row_width() * sizeof(T));
        core::parallel_runs(core::Threads(context).for_work(nanoseconds), edges,
                            [&](Range entries, int /*worker*/) { dots.run(entries); });
      });
}

}  // namespace segbin::cpu
