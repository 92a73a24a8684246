#include "cpu/reduce/engine.h"

#include "cpu/grouped/grouping.h"

namespace segbin::cpu {

using core::Engine;

Engine choose_engine(const Workload& workload, core::Threads threads) {
  const auto& [keys, panels, cell_bytes, parts, resumes_in_place, makes_several_passes] = workload;
  if (keys.batches > 1 || !grouped::Grouping::supports(keys)) return Engine::kStream;
  // Grouping takes time for every slot, even one that no row goes to.
  if (resumes_in_place && keys.rows() < keys.slots()) return Engine::kStream;
  if (core::tuning().engine) return *core::tuning().engine;
  if (panels.is_transposed) return Engine::kStream;

  const std::int64_t rows = keys.rows();
  // In floats, as a plan may be asked for sizes whose products no integer holds.
  const double row_bytes = static_cast<double>(panels.width) * static_cast<double>(cell_bytes);
  const double table_bytes = static_cast<double>(keys.slots()) * row_bytes;
  const auto cache_bytes = static_cast<double>(core::tuning().core_cache_bytes);
  const bool shares_rows = !parts || *parts > 1;

  // Offsets give consecutive rows for nothing, but only the stream engine shares out one group's.
  if (keys.ids == nullptr) {
    const bool has_few_groups = keys.slots() < threads.balanced_tasks() && row_bytes < 512;
    return shares_rows && has_few_groups ? Engine::kStream : Engine::kGrouped;
  }
  if (makes_several_passes && keys.groups && rows < 256 * keys.slots()) return Engine::kGrouped;
  if (parts > 1) return Engine::kStream;
  // Rows that can be shared out in any way stream while each thread's table is small.
  if (!parts && table_bytes < cache_bytes / 2 && rows > 16 * keys.slots()) return Engine::kStream;
  // Sorting costs a few nanoseconds a row, which a wide row repays, and sooner where threads share
  // the sort. So does any row once each thread's scan of all the ids outlasts its share.
  if (row_bytes >= (threads.count() > 1 ? 160 : 256)) return Engine::kGrouped;
  if (threads.count() >= 32 && rows > (1 << 16)) return Engine::kGrouped;
  const bool misses_cache = table_bytes > 2 * cache_bytes * threads.count();
  if (row_bytes < (!misses_cache ? 128 : keys.groups ? 32 : 64)) return Engine::kStream;
  if (keys.groups) return Engine::kGrouped;
  return table_bytes < cache_bytes * threads.count() ? Engine::kStream : Engine::kGrouped;
}

}  // namespace segbin::cpu
