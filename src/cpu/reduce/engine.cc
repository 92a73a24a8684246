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

  // With offsets the rows are grouped already, but only the stream engine can split one group's
  // rows among threads.
  if (keys.ids == nullptr) {
    const bool has_few_groups = keys.slots() < threads.balanced_tasks() && row_bytes < 512;
    return shares_rows && has_few_groups ? Engine::kStream : Engine::kGrouped;
  }
  if (makes_several_passes && keys.groups && rows < 256 * keys.slots()) return Engine::kGrouped;
  if (parts > 1) return Engine::kStream;
  // If the order of the rows does not matter, streaming is faster while each thread's table is
  // small.
  if (!parts && table_bytes < cache_bytes / 2 && rows > 16 * keys.slots()) return Engine::kStream;
  // Sorting costs a few nanoseconds a row. Wide rows are worth that, and narrower ones too if
  // threads share the sort. With very many threads any row is, because on the stream engine each
  // thread would scan all the ids.
  if (row_bytes >= (threads.count() > 1 ? 160 : 256)) return Engine::kGrouped;
  if (threads.count() >= 32 && rows > (1 << 16)) return Engine::kGrouped;
  const bool misses_cache = table_bytes > 2 * cache_bytes * threads.count();
  if (row_bytes < (!misses_cache ? 128 : keys.groups ? 32 : 64)) return Engine::kStream;
  if (keys.groups) return Engine::kGrouped;
  return table_bytes < cache_bytes * threads.count() ? Engine::kStream : Engine::kGrouped;
}

}  // namespace segbin::cpu
