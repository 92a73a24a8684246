// A first pass keeps each head's state at the start of every span of tokens. The spans are then
// taken from the last to the first: a task recomputes its states before each chunk of the span and
// goes back through the chunks. The gradients of B and C are sums over heads, so each block of
// heads gives a partial sum, and those are added in order. The blocks depend on the shapes alone.
#include <algorithm>
#include <functional>

#include "core/elements.h"
#include "core/parallel.h"
#include "core/scratch.h"
#include "cpu/backend.h"
#include "cpu/ssd_scan/chunk.h"
#include "cpu/ssd_scan/chunk_backward.h"
#include "cpu/ssd_scan/slices.h"
#include "cpu/ssd_scan/workers.h"

namespace segbin::cpu::ssd {
namespace {

using core::Int128;
using core::Range;
using Problem = core::SsdScanBackwardProblem;

// Longer spans need fewer checkpoints, and larger blocks less work on B and C, but the states that
// a task recomputes should stay in its core's cache: at P = 64 and N = 128, these make 1 MiB.
constexpr std::int64_t kSpanChunks = 8;
constexpr std::int64_t kMaxBlockHeads = 4;
constexpr std::int64_t kSpan = kSpanChunks * kChunk;

std::int64_t count_chunks(Range tokens) { return core::ceil_div(tokens.size, kChunk); }

/// Cuts `range` into pieces of `step`, and returns piece `index`.
Range piece(Range range, std::int64_t step, std::int64_t index) {
  return {range.first + index * step, std::min(step, range.size - index * step)};
}

/// The scratch memory that all tasks share.
struct Shared {
  Shared(const Sizes& all_sizes, Arena& arena)
      : sizes(all_sizes),
        spans(core::ceil_div(sizes.tokens, kSpan)),
        // A group without heads still has gradients of B and C to give, unless those are empty.
        blocks_per_group(sizes.heads == 0 && sizes.tokens > 0 && sizes.state_size > 0
                             ? 1
                             : core::ceil_div(sizes.heads_per_group, kMaxBlockHeads)),
        blocks(sizes.batches * sizes.groups * blocks_per_group),
        span_chunks(std::min(count_chunks({0, sizes.tokens}), kSpanChunks)),
        checkpoints(arena.matrix(sizes.state_size, sizes.channels,
                                 Int128{sizes.batches} * sizes.heads * spans)),
        grad_states(arena.matrix(sizes.state_size, sizes.channels, sizes.batches * sizes.heads)),
        partial_B(arena.matrix(kChunk, sizes.state_size, Int128{blocks} * span_chunks)),
        partial_C(arena.matrix(kChunk, sizes.state_size, Int128{blocks} * span_chunks)),
        totals(arena.array<HeadTotals>(sizes.batches * sizes.heads)) {}

  Range tokens_of(std::int64_t span) const { return piece({0, sizes.tokens}, kSpan, span); }

  /// Numbers the heads through all the sequences.
  std::int64_t slot(std::int64_t batch, std::int64_t head) const {
    return batch * sizes.heads + head;
  }

  Matrix checkpoint(std::int64_t batch, std::int64_t head, std::int64_t span) const {
    return checkpoints[slot(batch, head) * spans + span];
  }

  const Sizes& sizes;
  std::int64_t spans;
  std::int64_t blocks_per_group;
  std::int64_t blocks;
  std::int64_t span_chunks;
  Matrix checkpoints;
  Matrix grad_states;
  // For each block and each chunk of the current span.
  Matrix partial_B;
  Matrix partial_C;
  HeadTotals* totals;
};

class Worker {
 public:
  Worker(const Problem& problem, const Sizes& sizes, Arena& arena)
      : problem_(problem),
        chunk_(problem.inputs, sizes, arena),
        backward_(chunk_, sizes, arena),
        states_(arena.matrix(sizes.state_size, sizes.channels,
                             std::min(sizes.heads_per_group, kMaxBlockHeads) *
                                 std::min(sizes.tokens / kChunk, kSpanChunks - 1))) {}

  void begin(const Shared& shared, const HeadBlock& block) {
    for (std::int64_t head = block.heads.first; head < block.heads.end(); ++head) {
      const std::int64_t slot = shared.slot(block.batch, head);
      shared.totals[slot] = {};
      chunk_.read_state(problem_.grad_final_state, block.batch, head, shared.grad_states[slot]);
      if (shared.spans == 0) continue;
      chunk_.read_state(problem_.inputs.initial_state, block.batch, head,
                        shared.checkpoint(block.batch, head, 0));
    }
    for (std::int64_t span = 0; span + 1 < shared.spans; ++span) {
      advance(block, shared.tokens_of(span), kSpanChunks, [&](auto head, auto chunk) {
        return shared.checkpoint(block.batch, head, chunk == 0 ? span : span + 1);
      });
    }
  }

  void go_back(const Shared& shared, std::int64_t block_index, std::int64_t span) {
    const HeadBlock block = shared.sizes.block(block_index, shared.blocks_per_group);
    const Range span_tokens = shared.tokens_of(span);
    const auto state_before = [&](std::int64_t head, std::int64_t chunk) {
      if (chunk == 0) return shared.checkpoint(block.batch, head, span);
      return states_[(chunk - 1) * block.heads.size + head - block.heads.first];
    };
    const std::int64_t last = count_chunks(span_tokens) - 1;
    advance(block, span_tokens, last, state_before);

    for (std::int64_t chunk = last; chunk >= 0; --chunk) {
      const Range tokens = piece(span_tokens, kChunk, chunk);
      const std::int64_t partial = block_index * shared.span_chunks + chunk;
      const Stretches stretches(problem_.inputs.seq_idx, block.batch, tokens);
      for (const Stretch* stretch = stretches.end(); stretch != stretches.begin();) {
        chunk_.load_group(block, *--stretch);
        chunk_.score();
        backward_.begin_group();
        for (std::int64_t head = block.heads.first; head < block.heads.end(); ++head) {
          go_back_in_head(shared, block.batch, head, state_before(head, chunk));
        }
        const std::int64_t row = stretch->tokens.first - tokens.first;
        backward_.end_group(shared.partial_B[partial].row(row), shared.partial_C[partial].row(row));
      }
    }
  }

  /// Finishes a chunk of the gradients of B and C, for the group whose blocks start at `first`.
  void add_partials(const Shared& shared, std::int64_t first, std::int64_t span,
                    std::int64_t chunk) const {
    const HeadBlock block = shared.sizes.block(first, shared.blocks_per_group);
    const Range tokens = piece(shared.tokens_of(span), kChunk, chunk);
    const auto add = [&](const Matrix& partials, const MutableTensorView& gradient) {
      const Matrix total = partials[first * shared.span_chunks + chunk];
      for (std::int64_t i = 1; i < shared.blocks_per_group; ++i) {
        const float* const partial = total[i * shared.span_chunks].data;
        std::transform(total.data, total.row(tokens.size), partial, total.data, std::plus());
      }
      Slice::of_tokens(gradient, block.batch, tokens, block.group).write(total, chunk_.spare());
    };
    add(shared.partial_B, problem_.gradients.B);
    add(shared.partial_C, problem_.gradients.C);
  }

  void end(const Shared& shared, std::int64_t head) const {
    const SsdScanGradients& gradients = problem_.gradients;
    HeadTotals sum;
    for (std::int64_t batch = 0; batch < shared.sizes.batches; ++batch) {
      const std::int64_t slot = shared.slot(batch, head);
      sum.A += shared.totals[slot].A;
      sum.D += shared.totals[slot].D;
      if (!gradients.initial_state) continue;
      chunk_.write_state(shared.grad_states[slot], *gradients.initial_state, batch, head);
    }
    core::MutableElements(gradients.A).write({head, 1}, &sum.A);
    if (gradients.D) core::MutableElements(*gradients.D).write({head, 1}, &sum.D);
  }

 private:
  void go_back_in_head(const Shared& shared, std::int64_t batch, std::int64_t head,
                       const Matrix& state) {
    const std::int64_t slot = shared.slot(batch, head);
    chunk_.load_head(head);
    chunk_.mix();
    chunk_.read(problem_.grad, backward_.grad_y);
    chunk_.prefetch(problem_.inputs.x, -1);
    chunk_.prefetch(problem_.grad, -1);
    chunk_.prefetch(problem_.gradients.x, 0);
    backward_.add_head(state, shared.grad_states[slot], shared.totals[slot]);
    chunk_.write(backward_.grad_x, problem_.gradients.x);
    Slice::of_tokens(problem_.gradients.dt, batch, chunk_.stretch.tokens, head)
        .write(backward_.grad_dt.data());
  }

  /// Takes the block through the first `chunks` of `tokens`. `state_before(head, chunk)` says where
  /// each state is kept. A state that the next chunk does not continue from is left unwritten.
  template <typename StateBefore>
  void advance(const HeadBlock& block, Range tokens, std::int64_t chunks,
               const StateBefore& state_before) {
    for (std::int64_t chunk = 0; chunk < chunks; ++chunk) {
      const Stretches stretches(problem_.inputs.seq_idx, block.batch, piece(tokens, kChunk, chunk));
      if (!stretches.back().gives_state) continue;
      chunk_.load_group(block, stretches.back());
      for (std::int64_t head = block.heads.first; head < block.heads.end(); ++head) {
        chunk_.load_head(head);
        chunk_.prefetch(problem_.inputs.x, 1);
        chunk_.advance(state_before(head, chunk), state_before(head, chunk + 1));
      }
    }
  }

  const Problem& problem_;
  Chunk chunk_;
  ChunkBackward backward_;
  Matrix states_;
};

class Backward {
 public:
  Backward(const Problem& problem, const Sizes& sizes, core::Threads threads, Arena& arena)
      : shared_(sizes, arena), workers_(threads.at_most(shared_.blocks), problem, sizes, arena) {}

  void run() const {
    const Sizes& sizes = shared_.sizes;
    workers_.run(shared_.blocks, [&](Worker& worker, std::int64_t block) {
      worker.begin(shared_, sizes.block(block, shared_.blocks_per_group));
    });
    for (std::int64_t span = shared_.spans - 1; span >= 0 && shared_.blocks > 0; --span) {
      workers_.run(shared_.blocks, [&](Worker& worker, std::int64_t block) {
        worker.go_back(shared_, block, span);
      });
      const std::int64_t chunks = count_chunks(shared_.tokens_of(span));
      workers_.run(sizes.batches * sizes.groups * chunks, [&](Worker& worker, std::int64_t task) {
        worker.add_partials(shared_, task / chunks * shared_.blocks_per_group, span, task % chunks);
      });
    }
    workers_.run(sizes.heads,
                 [&](Worker& worker, std::int64_t head) { worker.end(shared_, head); });
  }

 private:
  Shared shared_;
  Workers<Worker, Problem> workers_;
};

template <typename Finish>
auto with_plan(const Problem& problem, const Context& context, const Finish& finish) {
  const Sizes sizes(problem.inputs);
  const core::Threads threads = sizes.threads(context, 6);
  Arena measure;
  [[maybe_unused]] const Backward measured(problem, sizes, threads, measure);
  return finish(measure.bytes(), [&](const core::Scratch& scratch) {
    Arena arena(scratch.at<std::byte>(0));
    Backward(problem, sizes, threads, arena).run();
    return core::Outcome::kDone;
  });
}

}  // namespace
}  // namespace segbin::cpu::ssd

namespace segbin::cpu {

std::size_t scratch_bytes(const core::SsdScanBackwardProblem& problem, const Context& context) {
  return ssd::with_plan(problem, context, core::ReportScratch());
}

core::Outcome run(const core::SsdScanBackwardProblem& problem, const Context& context) {
  return ssd::with_plan(problem, context, core::RunWithScratch{problem.op, context});
}

}  // namespace segbin::cpu
