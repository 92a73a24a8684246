// A stable, parallel counting sort of positions by id.
#pragma once

#include <cstdint>

#include "core/groups.h"
#include "core/parallel.h"
#include "core/scratch.h"
#include "cpu/ids/id_reader.h"

namespace segbin::cpu {

using core::Groups;

class Grouping {
 public:
  /// Whether positions and ids fit the 32 bits that they are given.
  static bool supports(const Ids& ids);

  Grouping(const Ids& ids, core::Threads threads, core::ScratchLayout& layout);

  /// Gives nothing if `out_of_range` says to raise and an id is invalid.
  std::optional<Groups> run(const core::Scratch& scratch, OutOfRange out_of_range) const;

 private:
  std::uint32_t* cursors(const core::Scratch& scratch, std::int64_t part) const;
  bool count(const core::Scratch& scratch) const;
  void turn_counts_into_cursors(const core::Scratch& scratch) const;
  void place(const core::Scratch& scratch) const;

  const Ids& ids_;
  core::Threads threads_;
  std::int64_t parts_;  // Of the ids. Each has a counter for every group.
  std::int64_t cursor_stride_;
  std::int64_t cursors_at_;
  std::int64_t order_at_;
  std::int64_t totals_at_;
};

}  // namespace segbin::cpu
