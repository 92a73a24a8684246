// The arrays that a `Segments` or a `Graph` keeps.
#include <algorithm>

#include "cpu/backend.h"
#include "cpu/grouped/grouping.h"

namespace segbin::cpu {

using core::Range;

core::Outcome copy_ids(const Keys& keys, std::int32_t* copy, const Context& context) {
  const auto copy_run = [&](Range run, int /*worker*/) {
    KeyReader reader(keys);
    for (const Range block : core::Chunks(run, kBlockKeys)) {
      reader.select_any(block).list_all(block.size, ~0U,
                                        reinterpret_cast<std::uint32_t*>(copy) + block.first);
    }
    return !reader.saw_bad_id();
  };
  const core::Threads threads = core::Threads(context).for_work(0.5 * keys.rows());
  return core::parallel_runs(threads, keys.rows(), copy_run) ? core::Outcome::kDone
                                                             : core::Outcome::kBadId;
}

void group(std::string_view op, const Keys& keys, std::uint32_t* order, std::uint32_t* starts,
           const Context& context) {
  core::ScratchLayout layout;
  const grouped::Grouping grouping(keys, core::Threads(context), layout);
  const core::Scratch scratch(op, layout.bytes(), context);
  if (const std::optional<core::Groups> groups = grouping.run(scratch)) {
    std::copy_n(groups->order, groups->entries().size, order);
    std::copy_n(groups->starts, groups->count + 1, starts);
  }
}

void find_neighbours(const core::Groups& groups, const std::int32_t* other_ends,
                     std::uint32_t* neighbours, const Context& context) {
  const std::int64_t entries = groups.entries().size;
  core::parallel_runs(core::Threads(context).for_work(2.0 * entries), entries, [&](Range run, int) {
    for (std::int64_t i = run.first; i < run.end(); ++i)
      neighbours[i] = other_ends[groups.order[i]];
  });
}

}  // namespace segbin::cpu
