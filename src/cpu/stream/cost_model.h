// Estimates what each way of cutting up the work would take, and picks the quickest.
#pragma once

#include <cstdint>

#include "cpu/stream/stream.h"

namespace segbin::cpu::stream {

struct Cuts {
  core::Threads threads;
  core::StreamStrategy strategy;
  /// How many parts each batch's ids are cut into. Each part needs a table of its own.
  std::int64_t parts;
  /// How many windows each batch's bins are cut into. Each window scans all the ids, but has a
  /// smaller table.
  std::int64_t windows;
};

Cuts choose_cuts(const Work& work, core::Threads available);

}  // namespace segbin::cpu::stream
