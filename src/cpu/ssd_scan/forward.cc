// Each task takes a block of heads through the whole sequence, chunk by chunk.
#include <algorithm>

#include "core/parallel.h"
#include "core/scratch.h"
#include "cpu/backend.h"
#include "cpu/ssd_scan/chunk.h"
#include "cpu/ssd_scan/slices.h"
#include "cpu/ssd_scan/workers.h"

namespace segbin::cpu::ssd {
namespace {

using core::Range;
using core::SsdScanProblem;

// Larger blocks share the work on B and C more widely, but their states must stay in the cache.
constexpr std::int64_t kMaxBlockHeads = 12;

/// Whether there is one token, and `Chunk::step` can take the states as they are. Transposing them
/// to and from scratch memory would be most of the work.
bool is_one_step(const SsdScanProblem& problem, const Sizes& sizes) {
  const auto is_plain = [](const auto& states) {
    return states && states->size() > 0 && has_plain_rows(*states);
  };
  return sizes.tokens == 1 && sizes.channels % kPadding == 0 && sizes.state_size % kPadding == 0 &&
         is_plain(problem.inputs.initial_state) && is_plain(problem.result.final_state);
}

class Scanner {
 public:
  Scanner(const SsdScanProblem& problem, const Sizes& sizes, Arena& arena)
      : problem_(problem),
        tokens_{0, sizes.tokens},
        chunk_(problem.inputs, sizes, arena),
        states_(arena.matrix(sizes.state_size, sizes.channels,
                             std::min(sizes.heads_per_group, kMaxBlockHeads))),
        y_(arena.matrix(kChunk, sizes.channels)) {}

  void scan(const HeadBlock& block) {
    const Range heads = block.heads;
    for (std::int64_t i = 0; i < heads.size; ++i) {
      chunk_.read_state(problem_.inputs.initial_state, block.batch, heads.first + i, states_[i]);
    }
    for (const Range tokens : core::Chunks(tokens_, kChunk)) {
      for (const Stretch& stretch : Stretches(problem_.inputs.seq_idx, block.batch, tokens)) {
        chunk_.load_group(block, stretch);
        chunk_.score();
        for (std::int64_t i = 0; i < heads.size; ++i) scan_stretch(heads.first + i, states_[i]);
      }
    }
    if (!problem_.result.final_state) return;
    for (std::int64_t i = 0; i < heads.size; ++i) {
      chunk_.write_state(states_[i], *problem_.result.final_state, block.batch, heads.first + i);
    }
  }

  void step(const HeadBlock& block) {
    chunk_.load_group(block, {tokens_});
    chunk_.score();
    const Matrix y = y_.top(1);
    for (std::int64_t head = block.heads.first; head < block.heads.end(); ++head) {
      chunk_.load_head(head);
      chunk_.mix();
      chunk_.step(*problem_.inputs.initial_state, *problem_.result.final_state, y);
      multiply(Form::kLower, chunk_.mixing, chunk_.x, y, scaled(y, chunk_.decay.whole()));
      chunk_.write(y, problem_.result.y);
    }
  }

 private:
  void scan_stretch(std::int64_t head, const Matrix& state) {
    chunk_.load_head(head);
    chunk_.mix();
    const Matrix y = y_.top(chunk_.x.rows);
    Addend carried;
    if (chunk_.stretch.takes_state) {
      multiply(Form::kPlain, chunk_.C, state, y);
      carried = rows_scaled(y, chunk_.decay.from_start.data());
    }
    multiply(Form::kLower, chunk_.mixing, chunk_.x, y, carried);
    chunk_.write(y, problem_.result.y);
    if (!chunk_.stretch.gives_state) return;
    chunk_.prefetch(problem_.inputs.x, 1);
    chunk_.prefetch(problem_.result.y, 1);
    chunk_.advance(state, state);
  }

  const SsdScanProblem& problem_;
  Range tokens_;
  Chunk chunk_;
  Matrix states_;
  Matrix y_;
};

/// As few blocks as the threads can share evenly. No head's result depends on its block.
std::int64_t count_blocks_per_group(const Sizes& sizes, core::Threads threads) {
  std::int64_t blocks = core::ceil_div(sizes.heads_per_group, kMaxBlockHeads);
  for (; blocks < sizes.heads_per_group; ++blocks) {
    const std::int64_t tasks = sizes.batches * sizes.groups * blocks;
    if (tasks % threads.count() == 0 || tasks >= threads.balanced_tasks()) break;
  }
  return blocks;
}

template <typename Finish>
auto with_plan(const SsdScanProblem& problem, const Context& context, const Finish& finish) {
  const Sizes sizes(problem.inputs);
  const auto& [y, final_state] = problem.result;
  const bool is_empty = y.size() == 0 && (!final_state || final_state->size() == 0);
  const auto threads = sizes.threads(context, 2).at_most(sizes.batches * sizes.heads);
  const std::int64_t blocks = is_empty ? 0 : count_blocks_per_group(sizes, threads);

  const auto lay_out = [&](Arena& arena) {
    return Workers<Scanner, SsdScanProblem>(threads, problem, sizes, arena);
  };
  Arena measure;
  if (!is_empty) lay_out(measure);
  return finish(measure.bytes(), [&](const core::Scratch& scratch) {
    Arena arena(scratch.at<std::byte>(0));
    const auto take = is_one_step(problem, sizes) ? &Scanner::step : &Scanner::scan;
    lay_out(arena).run(sizes.batches * sizes.groups * blocks, [&](Scanner& scanner, auto task) {
      (scanner.*take)(sizes.block(task, blocks));
    });
    return core::Outcome::kDone;
  });
}

}  // namespace
}  // namespace segbin::cpu::ssd

namespace segbin::cpu {

std::size_t scratch_bytes(const core::SsdScanProblem& problem, const Context& context) {
  return ssd::with_plan(problem, context, core::ReportScratch());
}

core::Outcome run(const core::SsdScanProblem& problem, const Context& context) {
  return ssd::with_plan(problem, context, core::RunWithScratch{problem.op, context});
}

}  // namespace segbin::cpu
