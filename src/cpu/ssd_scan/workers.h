#pragma once

#include <cstddef>
#include <cstdint>

#include "core/float_mode.h"
#include "core/parallel.h"
#include "cpu/ssd_scan/chunk.h"
#include "cpu/ssd_scan/matrix.h"

namespace segbin::cpu::ssd {

/// Scratch memory for one `Worker` on each thread. A worker lays out its matrices when it is made
/// from `(problem, sizes, arena)`, and keeps nothing from one task to the next.
template <typename Worker, typename Problem>
class Workers {
 public:
  Workers(core::Threads threads, const Problem& problem, const Sizes& sizes, Arena& arena)
      : threads_(threads), problem_(problem), sizes_(sizes) {
    Arena measure;
    [[maybe_unused]] const Worker measured(problem, sizes, measure);
    bytes_each_ = static_cast<std::int64_t>(measure.bytes());
    memory_ = arena.array<std::byte>(core::Int128{bytes_each_} * threads.count());
  }

  /// Calls `body(worker, task)` for each task below `tasks`.
  template <typename Body>
  void run(std::int64_t tasks, const Body& body) const {
    core::parallel_for(threads_, tasks, [&](std::int64_t task, int thread) {
      // A decaying state passes through the subnormals, which take x86 a hundred times as long.
      const core::FlushSubnormals mode;
      Arena arena(memory_ + thread * bytes_each_);
      Worker worker(problem_, sizes_, arena);
      body(worker, task);
    });
  }

 private:
  core::Threads threads_;
  const Problem& problem_;
  const Sizes& sizes_;
  std::int64_t bytes_each_;
  std::byte* memory_;
};

}  // namespace segbin::cpu::ssd
