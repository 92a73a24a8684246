// Message passing, on the grouped engine: each entry brings its neighbour's row, times a weight.
#include <algorithm>
#include <bit>
#include <optional>

#include "core/scratch.h"
#include "cpu/backend.h"
#include "cpu/graph/edge_sums.h"
#include "cpu/graph/kernels.h"
#include "cpu/grouped/reduce.h"
#include "cpu/rows/row_kernels.h"
#include "cpu/stream/stream.h"

namespace segbin::cpu {
namespace {

using core::Range;
using grouped::EntryBlock;
using grouped::Tile;
using reducers::AggregateProblem;

/// Adds messages from `data`, which holds the problem's columns from `first_column` on.
class MessageAdder {
 public:
  MessageAdder(const AggregateProblem& problem, const TensorView& data, Range columns)
      : problem_(problem),
        working_(problem.reducer.working),
        first_column_(columns.first),
        adder_(data, columns.size, problem.reducer),
        kernels_(graph_kernels(working_)) {
    if (const TensorView* weight = problem.weight) {
      weight_.emplace(*weight, weight->rank() == 2 ? weight->shape()[1] : 1);
    }
    if (problem.index != nullptr) index_.emplace(*problem.index, problem.width);
  }

  void add(const Tile& tile, const Table& table) const {
    const auto& [groups, neighbours] = problem_.edges;
    const Range columns = tile.columns.shifted(-first_column_);
    if (!weight_ && !index_ && !problem_.divisors) {
      return grouped::add_rows(groups, neighbours, 0, adder_, {tile.groups, columns}, table);
    }
    if (has_plain_weights() &&
        adder_.add_groups(
            {{neighbours, groups.starts, groups.count}, tile.groups, weight_->data(), groups.order},
            columns, table)) {
      return;
    }
    const Rows& data = adder_.data();
    const HeadRuns runs(tile.columns, problem_.width / (weight_ ? weight_->width() : 1));
    // A sum multiplies and adds in one loop, unless the rows are too short to vectorise along.
    const bool is_fused = adder_.is_sum() && (columns.size > 4 || index_);
    const bool is_in_place =
        is_fused && !index_ && data.dtype() == working_ && data.is_plain(columns);
    const std::int64_t buffered = is_in_place ? runs.heads.size : columns.size;
    const std::int64_t capacity = EntryBlock::capacity(buffered * cell_bytes());
    for (const Range entries : core::Chunks(groups.entries_of(tile.groups), capacity)) {
      const EntryBlock block(groups, tile.groups, entries);
      const RowList rows = block.rows_in(neighbours);
      Buffer weights;
      Buffer staged;
      Buffer other;
      load_weights(block, runs.heads, weights);
      const Messages messages{data.view(rows, columns, working_, staged.bytes), columns.size, runs,
                              weights.bytes};
      if (index_) {
        kernels_.add_named(messages, block.slots(),
                           index_->view(rows, tile.columns, DType::kInt64, other.bytes),
                           block.rows().numbers, table.data);
      } else if (is_fused) {
        kernels_.add(messages, block.slots(), table.data);
      } else {
        kernels_.weigh(messages, other.bytes);
        adder_.add(Addends{PlainRows::packed(other.bytes, block.size(), columns.size),
                           block.slots(), block.rows(), block.has_long_runs()},
                   table);
      }
    }
  }

  /// Writes a tile of sums straight to `table`, if a kernel can. Returns whether one did.
  bool overwrite(const Tile& tile, const Table& table) const {
    if (weight_ ? !has_plain_weights() : index_ || problem_.divisors) return false;
    const auto& [groups, neighbours] = problem_.edges;
    return adder_.add_groups({.groups = {neighbours, groups.starts, groups.count},
                              .range = tile.groups,
                              .weights = weight_ ? weight_->data() : nullptr,
                              .weight_order = groups.order,
                              .overwrites = true},
                             tile.columns.shifted(-first_column_), table);
  }

  /// The element size of the widest array that is buffered for each column.
  std::int64_t cell_bytes() const { return index_ ? sizeof(std::int64_t) : size_of(working_); }

 private:
  bool has_plain_weights() const {
    return weight_ && weight_->width() == 1 && weight_->is_dense() &&
           weight_->dtype() == working_ && !index_ && !problem_.divisors;
  }

  void load_weights(const EntryBlock& block, Range heads, Buffer& weights) const {
    if (weight_) {
      weight_->read(block.rows(), heads, working_, weights.bytes);
    } else if (working_ == DType::kFloat32) {
      std::fill_n(reinterpret_cast<float*>(weights.bytes), block.size(), 1);
    } else {
      std::fill_n(reinterpret_cast<double*>(weights.bytes), block.size(), 1);
    }
    if (!problem_.divisors) return;
    const RowList neighbours = block.rows_in(problem_.edges.neighbours);
    std::uint32_t sizes[EntryBlock::kMaxSize];
    for (std::int64_t i = 0; i < block.size(); ++i)
      sizes[i] = problem_.divisors->size_of(neighbours[i]);
    row_kernels(working_).divide(sizes, block.size(), heads.size, weights.bytes);
  }

  const AggregateProblem& problem_;
  DType working_;
  std::int64_t first_column_;
  RowAdder adder_;
  GraphKernels kernels_;
  std::optional<Rows> weight_;
  std::optional<Rows> index_;  // Only ever compared, so its values need no check.
};

void aggregate(const AggregateProblem& problem, const TensorView& data, Range columns,
               core::Threads threads) {
  const MessageAdder adder(problem, data, columns);
  const SlotOutputs outputs(problem.reducer, problem.outputs, problem.width, false);
  const core::Groups& groups = problem.edges.groups;
  const grouped::TileShape shape{{columns.size, columns.size},
                                 std::max(adder.cell_bytes(), grouped::cell_bytes_of(outputs))};
  grouped::for_each_tile(groups, shape, threads, [&](Tile tile) {
    tile.columns.first += columns.first;
    const std::optional<Table> own = outputs.cached_table(tile.groups, tile.columns);
    if (own && adder.overwrite(tile, *own)) return;
    grouped::fill_tile(groups, outputs, tile,
                       [&](const Tile& /*tile*/, const Table& table) { adder.add(tile, table); });
  });
}

template <typename Finish>
auto with_plan(const AggregateProblem& problem, const Context& context, const Finish& finish) {
  const core::Threads threads(context);
  const core::Groups& groups = problem.edges.groups;
  if (groups.count == 0 || problem.width == 0) {
    return finish(0, [](const core::Scratch& /*scratch*/) { return core::Outcome::kDone; });
  }
  if (problem.in_order && EdgeSums::suits(problem, threads)) {
    const TensorView& ends = problem.in_order->ends;
    const Keys keys{&ends, 1, ends.size(), groups.count, OutOfRange::kDrop};
    const EdgeSums sums(problem);
    const stream::Work work{keys, sums};
    const stream::Layout layout(work, threads);
    if (layout.scratch.bytes() <= core::spare_bytes(context)) {
      return finish(layout.scratch.bytes(), [&](const core::Scratch& scratch) {
        return stream::run(work, layout, scratch);
      });
    }
  }
  // Reading a row of transposed data costs a cache line for each column, and a row is read once for
  // each of its edges. So one panel of all the rows is first copied to contiguous rows, if there is
  // memory for that. A panel has at most about half of the columns, so the input is never copied
  // whole.
  const Rows data(problem.data, problem.width);
  Panels panels = data.panels();
  panels.width =
      std::min<std::int64_t>(panels.width, std::bit_floor(std::uint64_t(problem.width + 1) / 2));
  const std::int64_t rows = problem.data.shape()[0];
  core::ScratchLayout layout;
  if (panels.is_transposed && groups.entries().size >= rows) {
    layout.reserve(core::Int128{rows} * panels.width * size_of(data.dtype()));
  }
  const std::size_t bytes = layout.bytes() <= core::spare_bytes(context) ? layout.bytes() : 0;
  return finish(bytes, [&](const core::Scratch& scratch) {
    if (bytes == 0) aggregate(problem, problem.data, {0, problem.width}, threads);
    for (std::int64_t panel = 0; bytes > 0 && panel < panels.count(); ++panel) {
      const Range columns = panels.columns(panel);
      const std::int64_t row_bytes = columns.size * size_of(data.dtype());
      core::parallel_runs(threads.for_work(0.1 * rows * row_bytes), rows, [&](Range run, int) {
        for (const Range some : core::Chunks(run, kBufferBytes / row_bytes)) {
          data.read(RowList::of(some), columns, data.dtype(),
                    scratch.at<void>(some.first * row_bytes));
        }
      });
      aggregate(problem, {scratch.at<void>(0), data.dtype(), {rows, columns.size}}, columns,
                threads);
    }
    return core::Outcome::kDone;
  });
}

}  // namespace

std::size_t scratch_bytes(const AggregateProblem& problem, const Context& context) {
  return with_plan(problem, context, core::ReportScratch());
}

core::Outcome run(const AggregateProblem& problem, const Context& context) {
  return with_plan(problem, context, core::RunWithScratch{problem.op, context});
}

}  // namespace segbin::cpu
