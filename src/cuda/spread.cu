// The gradient of a sum, a mean or an extreme: each row gets its slot's gradient, or a share of it.
#include <type_traits>

#include "core/dtypes.h"
#include "cuda/backend.h"
#include "cuda/readers.h"
#include "cuda/slot_sizes.h"
#include "cuda/steps.h"

namespace segbin::cuda {
namespace {

using core::Outcome;
using reducers::ReduceBackwardProblem;

struct Gradients {
  Array grad;
  Array index;
  Array result;
  std::int64_t width;
  bool has_index;
  bool is_mean;
};

/// With a plain reader, the index and the result must be accessible in packs of the same length.
template <typename Reader>
__global__ void spread_rows(const __grid_constant__ Slots slots, SlotSizes sizes,
                            const __grid_constant__ Gradients g) {
  using T = typename Reader::Element;
  using Real = std::conditional_t<std::is_same_v<T, double>, double, float>;
  constexpr int kSize = Reader::kSize;
  using Indexer =
      std::conditional_t<Reader::kIsPlain, Plain<std::int64_t, kSize>, Any<std::int64_t>>;
  const std::int64_t packs = g.width / kSize;
  for (const std::int64_t task : by_thread(slots.size * packs)) {
    const std::int64_t row = task / packs;
    const std::int64_t slot = slots.at(row);
    Pack<T, kSize> values = {};
    if (slot != kNoSlot) {
      const std::int64_t first = slot * g.width + (task - row * packs) * kSize;
      values = Reader::load(g.grad, g.grad.offset(first));
      if (g.has_index) {
        const auto index = Indexer::load(g.index, g.index.offset(first));
        const std::int64_t position = slots.size == slots.length ? row : row % slots.length;
#pragma unroll
        for (int i = 0; i < kSize; ++i) {
          if (index.values[i] != position) values.values[i] = T();
        }
      } else if (g.is_mean) {
        const auto size = static_cast<Real>(std::max<std::int64_t>(sizes[slot], 1));
#pragma unroll
        for (T& value : values.values) value = convert<T>(convert<Real>(value) / size);
      }
    }
    if constexpr (Reader::kIsPlain) {
      g.result.store_at(g.result.offset(task * kSize), values);
    } else {
      g.result.write(task, values.values[0]);
    }
  }
}

void spread(const Queue& queue, const ReduceBackwardProblem& problem, const SlotSizes& sizes) {
  const Gradients g = {
      Array(problem.grad),      Array(problem.index != nullptr ? *problem.index : problem.grad),
      Array(problem.result),    problem.width,
      problem.index != nullptr, problem.is_mean};
  const auto launch = [&]<typename Reader>(Reader /*reader*/) {
    queue.launch(spread_rows<Reader>, thread_for_each(problem.result.size() / Reader::kSize),
                 Slots(problem.keys, nullptr), sizes, g);
  };
  core::visit_dtype<Float16, BFloat16, float, double>(
      problem.grad.dtype(), [&]<typename T>(std::type_identity<T> /*type*/) {
        const auto has_packs = [&](const Array& array) {
          return array.has_packs(g.width, kPackSize<T>);
        };
        if (has_packs(g.grad) && has_packs(g.index) && has_packs(g.result)) {
          launch(Plain<T>());
        } else {
          launch(Any<std::conditional_t<std::is_same_v<T, double>, double, float>>());
        }
      });
}

template <typename Finish>
auto with_plan(const Queue& queue, const ReduceBackwardProblem& problem, const Finish& finish) {
  const bool is_empty = problem.result.size() == 0;
  core::ScratchLayout layout;
  const Census census(queue, problem.keys, problem.is_mean && !is_empty, layout);
  return finish(layout.bytes(), [&](const core::Scratch& scratch) {
    const std::optional<SlotSizes> sizes = census.run(scratch);
    if (sizes && !is_empty) spread(queue, problem, *sizes);
    return sizes ? Outcome::kDone : Outcome::kBadId;
  });
}

}  // namespace

std::size_t scratch_bytes(const ReduceBackwardProblem& problem, const Context& context) {
  return with_plan(Queue(problem.op, problem.result.device(), context), problem,
                   core::ReportScratch());
}

Outcome run(const ReduceBackwardProblem& problem, const Context& context) {
  const Queue queue(problem.op, problem.result.device(), context);
  return with_plan(queue, problem, queue.with_scratch());
}

}  // namespace segbin::cuda
