#include "cuda/totals.h"

#include <limits>

#include "core/dtypes.h"
#include "cuda/array.h"
#include "cuda/steps.h"

#undef NDEBUG  // An assertion is a kernel's one way to stop with a message.
#include <cassert>

namespace segbin::cuda {
namespace {

using core::Int128;

struct Table {
  __device__ Int128 operator[](std::int64_t slot) const {
    if (is_wide)
      return (Int128{static_cast<std::int64_t>(counters[2 * slot + 1])} << 64) + counters[2 * slot];
    return is_binary && counters[slot] > 0 ? 1 : counters[slot];
  }

  const Counter* counters;
  std::int64_t slots;
  bool is_wide;
  bool is_binary;
  bool accumulate;
};

std::int64_t largest_of(DType dtype) {
  return dtype == DType::kInt32 ? std::numeric_limits<std::int32_t>::max()
                                : std::numeric_limits<std::int64_t>::max();
}

Overflow overflow_of(const core::BincountProblem& problem) {
  const DType dtype = problem.result.dtype();
  if (!core::is_integer(dtype)) return Overflow::kImpossible;
  const auto weight_bits = problem.weights != nullptr ? 8 * size_of(problem.weights->dtype()) : 0;
  if ((Int128{problem.keys.length} << weight_bits) > largest_of(dtype)) return Overflow::kPossible;
  if (!problem.accumulate) return Overflow::kImpossible;
  return dtype == DType::kInt64 && weight_bits <= 8 ? Overflow::kRemote : Overflow::kPossible;
}

__device__ Int128 integer_total(const Table& table, const Array& result, std::int64_t slot) {
  return table[slot] + (table.accumulate ? result.read<std::int64_t>(slot) : 0);
}

/// Without a flag to raise, a fault is the only way to keep a wrong count from being used.
__global__ void check_totals(Table table, const __grid_constant__ Array result,
                             std::int64_t largest, unsigned* overflow_flag) {
  for (const std::int64_t slot : by_thread(table.slots)) {
    const Int128 total = integer_total(table, result, slot);
    if (total <= largest && total >= -largest - 1) continue;
    assert(overflow_flag != nullptr && "segbin: a count overflowed the dtype of its result");
    atomicOr(overflow_flag, 1U);
  }
}

/// Few totals need the slow conversion from 128 bits.
template <typename Float>
__device__ Float round_to(Int128 total) {
  const auto narrow = static_cast<std::int64_t>(total);
  return narrow == total ? static_cast<Float>(narrow) : static_cast<Float>(total);
}

__global__ void store_totals(Table table, const __grid_constant__ Array result) {
  for (const std::int64_t slot : by_thread(table.slots)) {
    if (core::is_integer(result.dtype())) {
      result.write(slot, static_cast<std::int64_t>(integer_total(table, result, slot)));
    } else if (table.accumulate) {
      result.write(slot, result.read<double>(slot) + round_to<double>(table[slot]));
    } else if (result.dtype() == DType::kFloat32) {  // Through a double, it would be rounded twice.
      result.store<float>(slot, round_to<float>(table[slot]));
    } else {
      result.store<double>(slot, round_to<double>(table[slot]));
    }
  }
}

}  // namespace

Totals::Totals(const Queue& queue, const core::BincountProblem& problem,
               core::ScratchLayout& layout)
    : queue_(queue),
      problem_(problem),
      overflow_(overflow_of(problem)),
      findings_(queue, problem.keys.out_of_range, overflow_, layout),
      counters_per_slot_(problem.weights != nullptr ? 2 : 1),
      table_at_(
          layout.reserve(Int128{problem.result.size()} * counters_per_slot_ * sizeof(Counter))) {}

Counter* Totals::start(const core::Scratch& scratch) const {
  findings_.start(scratch);
  auto* const table = scratch.at<Counter>(table_at_);
  queue_.clear(table, problem_.result.size() * counters_per_slot_ * sizeof(Counter));
  return table;
}

core::Outcome Totals::finish(const core::Scratch& scratch) const {
  const Table table = {scratch.at<Counter>(table_at_), problem_.result.size(),
                       counters_per_slot_ == 2, problem_.is_binary, problem_.accumulate};
  const Array result(problem_.result);
  if (overflow_ != Overflow::kImpossible) {
    queue_.launch(check_totals, thread_for_each(table.slots), table, result,
                  largest_of(result.dtype()), findings_.overflow_flag(scratch));
  }
  const core::Outcome outcome = findings_.await(scratch);
  if (outcome == core::Outcome::kDone) {
    queue_.launch(store_totals, thread_for_each(table.slots), table, result);
  }
  return outcome;
}

}  // namespace segbin::cuda
