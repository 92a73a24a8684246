// Starts, merges and finishes partial results.
#include <algorithm>
#include <limits>
#include <optional>

#include "cpu/backend.h"
#include "cpu/tables/slot_outputs.h"

namespace segbin::cpu {
namespace {

using core::Range;
using reducers::PartialProblem;

constexpr std::int64_t kSlots = kBufferBytes / sizeof(std::int64_t) / reducers::kMaxFields;

/// Slots of one column each. Each field is a plain array, so that merging them is vectorised.
struct Block {
  Block(const SlotOutputs& outputs, bool has_counts)
      : table{cells.bytes,
              outputs.field_bytes(),
              kSlots * outputs.field_bytes(),
              1,
              has_counts ? counts.bytes : nullptr,
              sizeof(std::int64_t)} {}

  Buffer cells;
  Buffer counts;
  Table table;
};

class Combination {
 public:
  explicit Combination(const PartialProblem& problem)
      : is_binary_(problem.is_binary),
        earlier_(problem.reducer, problem.earlier != nullptr ? *problem.earlier : problem.outputs,
                 1, problem.earlier != nullptr),
        outputs_(problem.reducer, problem.outputs, 1, false) {
    if (problem.later != nullptr) later_.emplace(problem.reducer, *problem.later, 1, true);
    for (const std::optional<reducers::Output>& output : problem.outputs) {
      if (!output || output->part != reducers::kCount) continue;
      if (output->view.dtype() == DType::kInt32) most_ = std::numeric_limits<std::int32_t>::max();
      may_overflow_ = later_ || output->view.dtype() == DType::kInt32;
    }
  }

  bool may_overflow() const { return may_overflow_; }

  /// Returns whether every count fits.
  bool run(Range slots, bool stores) const {
    Block block(earlier_, earlier_.needs_counts());
    Block later(earlier_, earlier_.needs_counts());
    const Table& table = block.table;
    earlier_.start(slots, {0, 1}, table);
    if (later_) later_->start(slots, {0, 1}, later.table);
    if (!stores) return counts_fit(table, later_ ? &later.table : nullptr, slots.size);
    if (later_) outputs_.merge(table, later.table, slots.size);
    for (std::int64_t slot = 0; is_binary_ && slot < slots.size; ++slot) {
      table.count(slot) = std::min<std::int64_t>(table.count(slot), 1);
    }
    outputs_.store(slots, {0, 1}, table);
    return true;
  }

 private:
  bool counts_fit(const Table& table, const Table* later, std::int64_t slots) const {
    for (std::int64_t slot = 0; slot < slots; ++slot) {
      const core::Int128 total =
          core::Int128{table.count(slot)} + (later != nullptr ? later->count(slot) : 0);
      if (total > most_ || total < -most_ - 1) return false;  // Integer weights may be negative.
    }
    return true;
  }

  bool is_binary_;
  bool may_overflow_ = false;
  std::int64_t most_ = std::numeric_limits<std::int64_t>::max();
  SlotOutputs earlier_;
  std::optional<SlotOutputs> later_;
  SlotOutputs outputs_;
};

}  // namespace

std::size_t scratch_bytes(const PartialProblem& /*problem*/, const Context& /*context*/) {
  return 0;
}

core::Outcome run(const PartialProblem& problem, const Context& context) {
  const Combination combination(problem);
  const core::Threads threads = core::Threads(context).for_work(problem.size);
  const auto pass = [&](bool stores) {
    return core::parallel_runs(threads, problem.size, [&](Range run, int /*worker*/) {
      for (const Range slots : core::Chunks(run, kSlots)) {
        if (!combination.run(slots, stores)) return false;
      }
      return true;
    });
  };
  if (combination.may_overflow() && !pass(false)) return core::Outcome::kOverflow;
  pass(true);
  return core::Outcome::kDone;
}

}  // namespace segbin::cpu
