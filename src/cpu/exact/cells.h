// Exact sums while rows are added to them.
//
// A state of many words would be slow to add to and to round. So each cell has a plain running sum
// in float64, and every addition checks that it has lost nothing, which for ordinary data nearly
// always holds. Only when it fails do the running sum and the element spill into the state. A
// float64 element has no bits to spare in a float64 sum, so its significand is cut into two halves,
// each with a running sum.
#pragma once

#include <algorithm>
#include <cstdint>

#include "reducers/exact_sum.h"

namespace segbin::cpu::exact {

using reducers::ExactFormat;

constexpr int halves_of(ExactFormat format) { return format.is_wide() ? 2 : 1; }

/// The cells of some slots. A cell's true sum is that of its running sums and its state.
struct Cells {
  std::int64_t size() const { return slots * columns; }

  /// A cell's running sum. The sum of the second halves, if there is one, is `columns` further on.
  double* sum(std::int64_t slot, std::int64_t column) const {
    return sums + slot * halves_of(format) * columns + column;
  }

  std::int64_t& count(std::int64_t slot, std::int64_t column) const {
    return counts[has_gaps ? slot * columns + column : slot];
  }

  std::uint64_t* state(std::int64_t slot, std::int64_t column) const {
    return states + (slot * columns + column) * format.fields();
  }

  /// Empties the running sums and the counts.
  void restart() const {
    std::fill_n(sums, halves_of(format) * size(), 0);
    if (counts != nullptr) std::fill_n(counts, has_gaps ? size() : slots, 0);
  }

  /// Moves a cell's running sums, and `element`, into its state.
  void spill(std::int64_t slot, std::int64_t column, double element);

  /// Adds a cell's running sums and its count to the state `to`.
  void add_running(std::int64_t slot, std::int64_t column, std::uint64_t* to) const {
    for (int half = 0; half < halves_of(format); ++half) {
      reducers::add_exactly(format, to, sum(slot, column)[half * columns]);
    }
    if (counts != nullptr) to[format.count_field()] += count(slot, column);
  }

  /// Adds all that a cell holds to `to`.
  void add_whole(std::int64_t slot, std::int64_t column, std::uint64_t* to) const {
    if (sums != nullptr) add_running(slot, column, to);
    if (has_states) reducers::merge_exactly(format, to, state(slot, column));
  }

  ExactFormat format;
  std::int64_t slots;
  std::int64_t columns;
  std::uint64_t* states;
  /// If false, `states` is uninitialised and stands for zeros. The first spill clears it.
  bool has_states = true;
  /// Null if the states hold everything.
  double* sums = nullptr;
  /// Counts of the elements that the states have not counted yet. Null if no result needs them.
  std::int64_t* counts = nullptr;
  /// Whether each cell has a count, and not just each slot.
  bool has_gaps = false;
};

}  // namespace segbin::cpu::exact
