#pragma once

#include "cpu/exact/kernels.h"
#include "cpu/rows/masks.h"
#include "reducers/problems.h"

namespace segbin::cpu::exact {

/// Adds a problem's rows, of any dtype and layout, to cells, and counts them.
class Adder {
 public:
  /// The problem is exact, and has at least one column.
  explicit Adder(const reducers::ReduceProblem& problem);

  const Rows& data() const { return data_; }

  /// For cells that keep whatever this problem needs. They have no memory yet.
  Cells blank(std::int64_t slots, std::int64_t columns) const;
  bool needs_counts() const { return needs_counts_; }

  /// The cells are those of `columns`. Of `terms`, it reads all but the rows and the columns.
  void add(RowList rows, core::Range columns, Terms terms, Cells& cells) const;

 private:
  /// `terms` has no rows yet, and its columns fit a buffer.
  template <typename T>
  void add_copied(RowList rows, core::Range columns, Terms terms, Cells& cells) const;

  Rows data_;
  Masks masks_;
  ExactFormat format_;
  bool has_gaps_;
  bool skips_nan_;
  bool needs_counts_;
};

}  // namespace segbin::cpu::exact
