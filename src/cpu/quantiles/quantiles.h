// Quantiles. The elements of each group are gathered, in at most one copy of the data.
#pragma once

#include <cstdint>
#include <optional>

#include "cpu/grouped/grouping.h"
#include "reducers/problems.h"

namespace segbin::cpu::quantiles {

/// Narrow rows are sorted by slot themselves, a column at a time. For wide ones, and for keys that
/// are grouped already, each group's rows are gathered by their numbers, a strip at a time.
class Selection {
 public:
  /// The problem has at least one slot and one column, and its keys can be grouped.
  Selection(const reducers::ReduceProblem& problem, core::Threads threads,
            core::ScratchLayout& layout);

  core::Outcome run(const core::Scratch& scratch) const;

 private:
  template <typename Ordinal>
  bool by_columns(const grouped::CountingSort& sort, const core::Scratch& scratch) const;
  template <typename Ordinal>
  bool by_strips(const grouped::Grouping& grouping, const core::Scratch& scratch) const;

  const reducers::ReduceProblem& problem_;
  core::Threads threads_;
  std::optional<grouped::CountingSort> sort_;
  std::optional<grouped::Grouping> grouping_;
  std::int64_t strip_columns_ = 1;
  /// A room is scratch memory for one strip of all the rows. The strips are shared among the rooms.
  std::int64_t rooms_ = 1;
  std::int64_t rooms_at_ = 0;
};

}  // namespace segbin::cpu::quantiles
