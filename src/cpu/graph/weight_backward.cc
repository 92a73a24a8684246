#include <algorithm>
#include <optional>

#include "core/dtypes.h"
#include "cpu/backend.h"
#include "cpu/graph/kernels.h"
#include "cpu/grouped/entry_block.h"
#include "cpu/rows/row_kernels.h"

namespace segbin::cpu {
namespace {

using core::Range;
using grouped::EntryBlock;
using reducers::AggregateWeightBackwardProblem;

/// The gradient for the weights: a dot product for each edge and head, taken in the order of the
/// targets, so that only the sources' rows are read at random.
template <typename T>
class EdgeDots {
 public:
  explicit EdgeDots(const AggregateWeightBackwardProblem& problem)
      : edges_(problem.by_target),
        kernels_(graph_kernels(kDType)),
        row_kernels_(row_kernels(kDType)),
        is_mean_(problem.is_mean),
        result_(problem.result, problem.result.size() / problem.result.shape()[0]),
        length_(problem.grad.size() / edges_.groups.count / result_.width()),
        grad_(problem.grad, row_width()),
        x_(problem.x, row_width()) {
    if (problem.index != nullptr) index_.emplace(*problem.index, row_width());
  }

  /// At least 1, as `Rows` needs, even if it will never be asked for a row.
  std::int64_t row_width() const { return std::max<std::int64_t>(result_.width() * length_, 1); }

  void run(Range entries) const {
    const std::int64_t piece = std::clamp<std::int64_t>(length_, 1, kMaxColumns);
    const bool is_in_place = x_.dtype() == kDType && x_.is_plain({0, row_width()}) &&
                             grad_.is_plain({0, row_width()}) && !index_;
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
  // Longer heads are cut into pieces of this size whatever the layout, so the layout cannot change
  // the result's bits.
  static constexpr std::int64_t kMaxColumns = kBufferBytes / sizeof(std::int64_t);

  /// Several heads are taken together only if they are short enough to be taken whole.
  void run_block(const EntryBlock& block, Range heads) const {
    alignas(core::kCacheLineBytes) T dots[kMaxColumns];
    std::fill_n(dots, block.size() * heads.size, 0);
    for (const Range piece : core::Chunks({heads.first * length_, length_}, kMaxColumns)) {
      const Range columns{piece.first, heads.size * piece.size};
      Buffer grad_buffer;
      Buffer x_buffer;
      const PlainRows grad = load(grad_, block.slot_rows(), block, columns, grad_buffer);
      const PlainRows x = load(x_, block.rows_in(edges_.neighbours), block, columns, x_buffer);
      kernels_.add_dots(grad, x, heads.size, piece.size, dots);
    }
    for (std::int64_t i = 0; is_mean_ && i < block.size(); ++i) {
      const auto size = static_cast<T>(edges_.groups.size_of(block.slots()[i]));
      for (std::int64_t head = 0; head < heads.size; ++head) dots[i * heads.size + head] /= size;
    }
    result_.write(block.rows(), heads, kDType, dots);
  }

  /// Reads one factor of the dot products. For an extreme, it is set to zero where another edge
  /// holds the extreme. Both factors need that, as either may be infinite.
  PlainRows load(const Rows& factor, RowList list, const EntryBlock& block, Range columns,
                 Buffer& staging) const {
    if (!index_) return factor.view(list, columns, kDType, staging.bytes);
    Buffer rows;
    Buffer indices;
    std::uint32_t edges[EntryBlock::kMaxSize];
    for (std::int64_t i = 0; i < block.size(); ++i) edges[i] = block.rows()[i];
    row_kernels_.keep_named(factor.view(list, columns, kDType, rows.bytes),
                            index_->view(block.slot_rows(), columns, DType::kInt64, indices.bytes),
                            edges, columns.size, staging.bytes);
    return PlainRows::packed(staging.bytes, list.count, columns.size);
  }

  core::Edges edges_;
  GraphKernels kernels_;
  RowKernels row_kernels_;
  bool is_mean_;
  MutableRows result_;
  std::int64_t length_;  // The columns of one head.
  Rows grad_;
  Rows x_;
  std::optional<Rows> index_;  // Only ever compared, so its values need no check.
};

}  // namespace

std::size_t scratch_bytes(const AggregateWeightBackwardProblem& /*problem*/,
                          const Context& /*context*/) {
  return 0;
}

core::Outcome run(const AggregateWeightBackwardProblem& problem, const Context& context) {
  const std::int64_t edges = problem.by_target.groups.entries().size;
  if (edges < problem.result.shape()[0]) clear(problem.result, core::Threads(context));
  if (edges == 0 || problem.result.size() == 0) return core::Outcome::kDone;
  core::visit_dtype<float, double>(
      core::working_dtype(problem.x.dtype()), [&]<typename T>(std::type_identity<T>) {
        const EdgeDots<T> dots(problem);
        const double nanoseconds = edges * (4 + 0.04 * dots.row_width() * sizeof(T));
        core::parallel_runs(core::Threads(context).for_work(nanoseconds), edges,
                            [&](Range entries, int /*worker*/) { dots.run(entries); });
      });
  return core::Outcome::kDone;
}

}  // namespace segbin::cpu
