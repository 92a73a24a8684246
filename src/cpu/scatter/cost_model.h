// Estimates what each way of cutting up a scatter would take, and picks the quickest.
#pragma once

#include <cstdint>

#include "cpu/scatter/scatter.h"

namespace segbin::cpu {

struct Cuts {
  core::Threads threads;
  core::CountStrategy strategy;
  /// Of each batch's ids. Each part needs a table of its own.
  std::int64_t parts;
  /// On each batch's bins. Each window needs a scan of its own, but a smaller table.
  std::int64_t windows;
};

Cuts choose_cuts(const Scatter& scatter, core::Threads available);

}  // namespace segbin::cpu
