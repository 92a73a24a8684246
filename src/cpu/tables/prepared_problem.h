#pragma once

#include "cpu/tables/row_adder.h"
#include "cpu/tables/slot_outputs.h"

namespace segbin::cpu {

/// A problem, with the objects that add its rows to a table and store that table in its outputs.
/// Both engines take one. The problem has at least one column.
struct PreparedProblem {
  explicit PreparedProblem(const reducers::ReduceProblem& given)
      : problem(given),
        adder(given.data, given.width, given.reducer, given.gaps),
        outputs(given.reducer, given.outputs, given.width, given.accumulate) {}

  /// The bytes of one column of a slot.
  std::int64_t cell_bytes() const { return outputs.field_count() * outputs.field_bytes(); }

  const reducers::ReduceProblem& problem;
  RowAdder adder;
  SlotOutputs outputs;
};

}  // namespace segbin::cpu
