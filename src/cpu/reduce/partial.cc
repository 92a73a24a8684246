// Starts, merges and finishes partial results.
#include <algorithm>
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
    for (const reducers::Output& output : problem.outputs) {
      if (output.part == reducers::kCount)
        may_overflow_ = later_ || output.view->dtype() == DType::kInt32;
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
    if (!stores)
      return counts_fit(table.plain_counts(), later_ ? later.table.plain_counts() : nullptr,
                        slots.size);
    if (later_) outputs_.merge(table, later.table, slots.size);
    for (std::int64_t slot = 0; is_binary_ && slot < slots.size; ++slot) {
      table.count(slot) = std::min<std::int64_t>(table.count(slot), 1);
    }
    outputs_.store(slots, {0, 1}, table);
    return true;
  }

 private:
  /// Integer weights make counts of either sign. Without `later`, the counts must fit int32. With
  /// it, their sums must fit int64.
  static bool counts_fit(const std::int64_t* counts, const std::int64_t* later,
                         std::int64_t slots) {
    std::uint64_t faults = 0;
    for (std::int64_t slot = 0; slot < slots; ++slot) {
      const auto a = static_cast<std::uint64_t>(counts[slot]);
      if (later == nullptr) {
        faults |= (a + (1U << 31)) >> 32;
      } else {
        const auto b = static_cast<std::uint64_t>(later[slot]);
        // The sum overflowed if its sign differs from both terms'.
        faults |= ((a ^ (a + b)) & (b ^ (a + b))) >> 63;
      }
    }
    return faults == 0;
  }

  bool is_binary_;
  bool may_overflow_ = false;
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
