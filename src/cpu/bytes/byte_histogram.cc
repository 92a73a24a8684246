#include <algorithm>
#include <numeric>

#include "core/elements.h"
#include "core/parallel.h"
#include "core/scratch.h"
#include "cpu/backend.h"
#include "cpu/bytes/counters.h"
#include "cpu/bytes/rounds.h"
#include "cpu/bytes/tables.h"
#include "cpu/tables/exact_totals.h"

namespace segbin::cpu {
namespace {

using core::ByteHistogramProblem;
using core::Outcome;
using core::Range;

using Counter = decltype(&count_bytes_in_tables);

Counter choose_counter([[maybe_unused]] std::int64_t size) {
#ifdef __x86_64__
  if (prefers_popcount(size)) return count_bytes_by_popcount;
#endif
  return count_bytes_in_tables;
}

/// `view` with its axes reversed and reordered so that `model`, of the same shape, is read from low
/// addresses to high. The order does not affect a histogram, and a transposed image becomes dense.
core::Elements in_memory_order(const TensorView& view, const TensorView& model) {
  if (model.is_dense()) return core::Elements(view);
  const Dims& model_strides = model.byte_strides();
  int axes[kMaxRank];
  std::iota(axes, axes + view.rank(), 0);
  // A stride of 0 wraps to the largest distance, so a broadcast axis goes outermost, where it does
  // not break up contiguous runs.
  const auto distance = [&](int axis) {
    return static_cast<std::uint64_t>(std::abs(model_strides[axis])) - 1;
  };
  std::sort(axes, axes + view.rank(), [&](int a, int b) { return distance(a) > distance(b); });

  const auto* data = static_cast<const std::uint8_t*>(view.data());
  Dims shape;
  Dims strides;
  for (const int axis : std::span(axes, view.rank())) {
    const bool is_reversed = model_strides[axis] < 0;
    const std::int64_t stride = view.byte_strides()[axis];
    if (is_reversed) data += (view.shape()[axis] - 1) * stride;
    shape.push_back(view.shape()[axis]);
    strides.push_back(is_reversed ? -stride : stride);
  }
  return core::Elements(TensorView(data, shape, strides));
}

/// Not inlined, so that its buffers and those of `count_in_rounds` are never on the stack together.
[[gnu::noinline]] void count_in_blocks(const core::Elements& data, const core::Elements* mask,
                                       Range run, std::int64_t* counts) {
  const Counter counter = choose_counter(run.size);
  std::uint8_t data_buffer[kBlockBytes];
  std::uint8_t mask_buffer[kBlockBytes];
  for (const Range block : core::Chunks(run, kBlockBytes)) {
    const std::uint8_t* bytes = data.view_bits(block, data_buffer);
    if (mask != nullptr) {
      counter(bytes, mask->view_bits(block, mask_buffer), block.size, counts);
    } else if (is_blank(bytes, block.size)) {
      counts[bytes[0]] += block.size;
    } else {
      counter(bytes, nullptr, block.size, counts);
    }
  }
}

Outcome count(const ByteHistogramProblem& problem, core::Threads threads, std::int64_t* counts) {
  const core::Elements data = in_memory_order(problem.data, problem.data);
  std::optional<core::Elements> mask;
  if (problem.mask != nullptr) mask = in_memory_order(*problem.mask, problem.data);

  std::fill_n(counts, threads.count() * kByteValues, 0);
  const std::int64_t bytes_each = data.size() / threads.count();
  const bool has_rounds = prefers_rounds(bytes_each, mask.has_value());
  std::int64_t runs = std::min<std::int64_t>(threads.balanced_tasks(), data.size());
  // Each run starts with a slow round that samples its data, so runs should be long.
  if (has_rounds) {
    constexpr std::int64_t kLongRunBytes = 512 << 10;
    runs = std::min(runs, threads.count() * std::max<std::int64_t>(bytes_each / kLongRunBytes, 1));
  }
  const auto count_run = has_rounds ? count_in_rounds : count_in_blocks;
  core::parallel_for(threads, runs, [&](std::int64_t run, int worker) {
    count_run(data, mask ? &*mask : nullptr, Range{0, data.size()}.part(run, runs),
              counts + worker * kByteValues);
  });
  for (int worker = 1; worker < threads.count(); ++worker) {
    for (int i = 0; i < kByteValues; ++i) counts[i] += counts[worker * kByteValues + i];
  }

  const core::MutableElements result(problem.result);
  const ExactTotals totals(result, problem.accumulate);
  if (problem.accumulate && !totals.fits({0, kByteValues}, counts)) return Outcome::kOverflow;
  totals.store({0, kByteValues}, counts);
  return Outcome::kDone;
}

template <typename Finish>
auto with_plan(const ByteHistogramProblem& problem, const Context& context, const Finish& finish) {
  const auto threads = core::Threads(context).for_work(0.15 * problem.data.size());
  core::ScratchLayout layout;
  const std::int64_t counts_at =
      layout.reserve(threads.count() * sizeof(std::int64_t[kByteValues]));
  return finish(layout.bytes(), [&](const core::Scratch& scratch) {
    return count(problem, threads, scratch.at<std::int64_t>(counts_at));
  });
}

}  // namespace

std::size_t scratch_bytes(const ByteHistogramProblem& problem, const Context& context) {
  return with_plan(problem, context, core::ReportScratch());
}

Outcome run(const ByteHistogramProblem& problem, const Context& context) {
  return with_plan(problem, context, core::RunWithScratch{problem.op, context});
}

}  // namespace segbin::cpu
