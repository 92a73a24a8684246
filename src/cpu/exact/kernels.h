#pragma once

#include <cstdint>

#include "core/lookahead.h"
#include "cpu/exact/cells.h"
#include "cpu/rows/rows.h"

namespace segbin::cpu::exact {

/// Rows of double for a wide format and otherwise of float, each with its slot.
struct Terms {
  PlainRows rows;
  /// Where the rows' columns lie among the cells'.
  core::Range columns;
  const std::uint32_t* slots;
  /// Whether most neighbours share their slot.
  bool has_long_runs;
  // Prefetchers of the next block. Each advances one step for each row.
  core::Lookahead next_keys = {};
  core::Lookahead next_rows = {};
};

/// Adds the terms to the running sums. It does not update the counts.
void add_terms(const Terms& terms, Cells& cells);

}  // namespace segbin::cpu::exact
