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

  /// Cells with this problem's format and the given shape. The caller gives them their memory.
  Cells blank(std::int64_t slots, std::int64_t columns) const;
  bool needs_counts() const { return needs_counts_; }

  /// Adds `columns` of `rows` to `cells`, which hold just those columns. It ignores `terms.rows`
  /// and `terms.columns`.
  void add(RowList rows, core::Range columns, Terms terms, Cells& cells) const;

 private:
  /// Adds through a buffer, which `columns` of `rows` must fit. It fills in `terms.rows`.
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
