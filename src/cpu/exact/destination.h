#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "cpu/exact/cells.h"
#include "cpu/rows/rows.h"
#include "reducers/problems.h"

namespace segbin::cpu::exact {

/// The most cells that `read_states` takes at once.
inline constexpr std::int64_t kBlockCells = 48;

/// Reads the states of a block of cells from the fields of a partial result, which have rows of
/// `width`.
void read_states(std::span<const MutableTensorView> partial, std::int64_t width, core::Range slots,
                 core::Range columns, std::uint64_t* states);

/// Where finished cells go: rounded into a result, or added to a partial one.
class Destination {
 public:
  /// The result, or each field of the partial result, has a row of `width` elements for each slot.
  Destination(const reducers::Exactness& exact, const reducers::Output& output, std::int64_t width,
              bool accumulate);
  explicit Destination(const reducers::ReduceProblem& problem)
      : Destination(*problem.exact, problem.outputs[0], problem.width, problem.accumulate) {}

  /// Stores `cells` in the output, starting at `first_slot` and `first_column`.
  void store(std::int64_t first_slot, std::int64_t first_column, const Cells& cells) const;

 private:
  /// The result of one cell. `term` is the output's earlier value with `accumulate`, and otherwise
  /// 0.
  double finish(const Cells& cells, std::int64_t slot, std::int64_t column, double term) const;

  std::span<const MutableTensorView> partial_;
  std::int64_t width_;
  std::optional<MutableRows> result_;
  std::optional<double> fill_;
  bool is_mean_;
  bool accumulate_;
};

}  // namespace segbin::cpu::exact
