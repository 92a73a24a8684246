// The segment functions: each has its ids grouped, unless a `Segments` has, and works on the
// groups.
#include <algorithm>
#include <optional>

#include "cpu/groups/backend.h"
#include "cpu/groups/entry_block.h"
#include "cpu/groups/reduce.h"
#include "cpu/groups/reduce_kernels.h"
#include "cpu/groups/softmax.h"
#include "cpu/ids/grouping.h"

namespace segbin::cpu {
namespace {

using core::Outcome;
using core::Range;
using core::Threads;

constexpr double kNanosecondsPerByteWritten = 0.1;

void clear(const MutableTensorView& tensor, Threads threads) {
  static constexpr TileBuffer kZeros{};
  const core::MutableElements elements(tensor);
  const std::int64_t bytes = size_of(tensor.dtype());
  threads = threads.for_work(tensor.size() * bytes * kNanosecondsPerByteWritten);
  core::parallel_runs(threads, tensor.size(), [&](Range run, int /*worker*/) {
    for (const Range piece : core::Chunks(run, kTileBytes / bytes)) {
      elements.write(piece, tensor.dtype(), kZeros.bytes);
    }
  });
}

/// For a result with a row for each id. Returns whether the groups have anything to write in it.
bool clear_dropped_rows(const MutableTensorView& result, const Groups& groups, Threads threads) {
  if (result.size() == 0) return false;
  if (groups.entry_count() < result.shape()[0]) clear(result, threads);
  return groups.entry_count() > 0;
}

void solve(const core::SegmentReduceProblem& problem, const Groups& groups, Threads threads) {
  reduce_groups({.data = problem.data,
                 .edges = {groups, groups.order},
                 .result = problem.result,
                 .reduce = problem.reduce,
                 .fill = problem.fill,
                 .index = problem.index},
                threads);
}

void solve(const core::SegmentSoftmaxProblem& problem, const Groups& groups, Threads threads) {
  if (clear_dropped_rows(problem.result, groups, threads)) softmax_groups(problem, groups, threads);
}

/// Copies each group's row of the gradient to the rows in the group.
void solve(const core::SegmentReduceBackwardProblem& problem, const Groups& groups,
           Threads threads) {
  if (!clear_dropped_rows(problem.result, groups, threads)) return;
  const std::int64_t width = problem.grad.size() / groups.count;
  const DType dtype = working_dtype(problem.grad.dtype());
  const core::Elements grad(problem.grad);
  const RowPlacer result(problem.result, width);
  const std::int64_t cell_bytes = problem.index != nullptr ? sizeof(std::int64_t) : size_of(dtype);
  const ReduceKernels& kernels = reduce_kernels(dtype);

  for_each_tile(groups, {width, cell_bytes}, threads, [&](const Tile& tile) {
    const std::int64_t columns = tile.columns.size;
    TileBuffer table;
    TileBuffer index_buffer;
    grad.read(tile.cells(width), dtype, table.bytes);
    if (problem.reduce == Reduce::kMean) {
      kernels.divide_by_sizes(groups, tile.groups, columns, table.bytes);
    }
    const void* const index = problem.index == nullptr
                                  ? nullptr
                                  : core::Elements(*problem.index)
                                        .view(tile.cells(width), DType::kInt64, index_buffer.bytes);
    const RowPicker shares({table.bytes, dtype, {tile.groups.size, columns}}, columns);
    const std::int64_t capacity = EntryBlock::capacity(columns * size_of(dtype));
    for (const Range entries : core::Chunks(groups.entries_of(tile.groups), capacity)) {
      const EntryBlock block(groups, tile.groups, entries);
      TileBuffer rows;
      if (index == nullptr) {
        shares.read(block.slot_rows(), {0, columns}, dtype, rows.bytes);
      } else {
        kernels.mask({table.bytes, columns, block.slot_rows()}, {index, columns, block.slot_rows()},
                     block.positions().numbers, columns, rows.bytes);
      }
      result.write(block.positions(), tile.columns, dtype, rows.bytes);
    }
  });
}

void solve(const core::GroupingProblem& problem, const Groups& groups, Threads threads) {
  std::copy_n(groups.order, groups.entry_count(),
              problem.groups.order.values<std::uint32_t>().data());
  std::copy_n(groups.starts, groups.count + 1,
              problem.groups.starts.values<std::uint32_t>().data());

  const Ids ids{core::Elements(problem.segments.ids), groups.count};
  std::int32_t* const checked = problem.checked_ids.values<std::int32_t>().data();
  const std::int64_t count = ids.values.size();
  core::parallel_runs(threads.for_work(count), count, [&](Range run, int /*worker*/) {
    IdReader reader(ids);
    for (const Range block : core::Chunks(run, kBlockIds)) {
      const Entries entries = reader.select(block, {0, ids.end});
      if (entries.count < block.size) std::fill_n(checked + block.first, block.size, -1);
      for (std::int64_t i = 0; i < entries.count; ++i) {
        checked[block.first + entries.position(i)] = static_cast<std::int32_t>(entries.slots[i]);
      }
    }
  });
}

/// Plans the problem, and returns `finish(scratch_bytes, run)`. `run(scratch)` solves it.
template <typename Problem, typename Finish>
auto with_plan(const Problem& problem, const Context& context, const Finish& finish) {
  const Threads threads(context);
  const core::Segmentation& segments = problem.segments;
  const Ids ids{core::Elements(segments.ids), segments.count};
  core::ScratchLayout layout;
  std::optional<Grouping> grouping;
  if (!segments.groups) grouping.emplace(ids, threads, layout);
  return finish(layout.bytes(), [&](const core::Scratch& scratch) {
    const std::optional<Groups> groups =
        grouping ? grouping->run(scratch, segments.out_of_range) : segments.groups;
    if (!groups) return Outcome::kBadId;
    solve(problem, *groups, threads);
    return Outcome::kDone;
  });
}

template <typename Problem>
Outcome run_with_scratch(const Problem& problem, const Context& context) {
  return with_plan(problem, context, core::RunWithScratch{problem.op, context});
}

}  // namespace

Outcome run(const core::GroupingProblem& problem, const Context& context) {
  return run_with_scratch(problem, context);
}

void find_neighbours(const core::StoredGraph& graph, const Context& context) {
  const std::int64_t edges = graph.edge_index.shape()[1];
  const std::int32_t* const sources = graph.edge_index.values<std::int32_t>().data();
  const auto find = [&](const core::StoredEdges& direction, const std::int32_t* other_ends) {
    const std::uint32_t* const order = direction.groups.view().order;
    std::uint32_t* const neighbours = direction.neighbours.values<std::uint32_t>().data();
    core::parallel_runs(Threads(context).for_work(2.0 * edges), edges, [&](Range run, int) {
      for (std::int64_t i = run.first; i < run.end(); ++i) neighbours[i] = other_ends[order[i]];
    });
  };
  find(graph.by_source, sources + edges);
  find(graph.by_target, sources);
}

std::size_t scratch_bytes(const core::SegmentReduceProblem& problem, const Context& context) {
  return with_plan(problem, context, core::ReportScratch());
}

Outcome run(const core::SegmentReduceProblem& problem, const Context& context) {
  return run_with_scratch(problem, context);
}

std::size_t scratch_bytes(const core::SegmentReduceBackwardProblem& problem,
                          const Context& context) {
  return with_plan(problem, context, core::ReportScratch());
}

Outcome run(const core::SegmentReduceBackwardProblem& problem, const Context& context) {
  return run_with_scratch(problem, context);
}

std::size_t scratch_bytes(const core::SegmentSoftmaxProblem& problem, const Context& context) {
  return with_plan(problem, context, core::ReportScratch());
}

Outcome run(const core::SegmentSoftmaxProblem& problem, const Context& context) {
  return run_with_scratch(problem, context);
}

}  // namespace segbin::cpu
