// Exact sums while rows are added to them.
//
// A state of many words would be slow to add to and to round. So each cell has a plain running sum
// in float64, and every addition checks that it has lost nothing, which for ordinary data nearly
// always holds. Only when it fails do the running sum and the element spill into the state. A
// float64 element would leave no room for that, and so is cut into two halves, with a sum each.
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

  /// Its second half, if it has one, is `columns` further on.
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

  /// Adds a cell's running sums and its count to `state`.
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
  /// If not, they stand for zeros, and the first spill clears them.
  bool has_states = true;
  /// Null if the states hold everything.
  double* sums = nullptr;
  /// Of the elements that the states have not counted. Null if no result needs them.
  std::int64_t* counts = nullptr;
  /// Whether each cell has a count, and not just each slot.
  bool has_gaps = false;
};

}  // namespace segbin::cpu::exact
