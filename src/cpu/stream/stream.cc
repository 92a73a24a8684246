#include "cpu/stream/stream.h"

#include "cpu/keys/fold.h"
#include "cpu/keys/sorted_ids.h"

namespace segbin::cpu::stream {
namespace {

bool would_gain_from_order(const Work& work, const Layout& layout) {
  return work.batches() == 1 && layout.parts == 1 && work.accumulator.traits().hot_bytes == 0 &&
         (layout.windows > 1 || layout.worthwhile_threads.count() > 1);
}

}  // namespace

core::Outcome run(const Work& work, const Layout& layout, const core::Scratch& scratch) {
  const bool is_split = layout.strategy == core::StreamStrategy::kSplit;
  const auto run_strategy = is_split ? run_split : run_tiles;
  auto* const tables = scratch.at<std::byte>(0);
  const Accumulator::Traits& traits = work.accumulator.traits();
  // A failed attempt can be repeated if it has not changed the values that the result continues
  // from. Splitting, and the check for overflow, read all the keys before they write.
  const bool can_repeat = !traits.resumes || is_split || traits.may_overflow;
  if (can_repeat && would_gain_from_order(work, layout) && seem_sorted(work.keys)) {
    const Work sorted{.keys = work.keys, .accumulator = work.accumulator, .expects_sorted = true};
    const core::Outcome outcome = run_strategy(sorted, layout.for_sorted_ids(work), tables);
    if (outcome == core::Outcome::kDone) return outcome;
  }
  return fold_if_needed(work.keys, can_repeat, [&](bool stops_at_negative) {
    return run_strategy({work.keys, work.accumulator, work.repeats, stops_at_negative}, layout,
                        tables);
  });
}

}  // namespace segbin::cpu::stream
