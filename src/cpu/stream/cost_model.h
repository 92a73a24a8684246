// Estimates what each way of cutting up the work would take, and picks the quickest.
#pragma once

#include <cstdint>

#include "cpu/stream/stream.h"

namespace segbin::cpu::stream {

struct Cuts {
  core::Threads threads;
  core::StreamStrategy strategy;
  /// Of each batch's ids. Each part needs a table of its own.
  std::int64_t parts;
  /// On each batch's bins. Each window needs a scan of its own, but a smaller table.
  std::int64_t windows;
};

Cuts choose_cuts(const Work& work, core::Threads available);

}  // namespace segbin::cpu::stream
