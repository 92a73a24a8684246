// A stable, parallel counting sort of rows by slot.
#pragma once

#include <cstdint>

#include "core/groups.h"
#include "core/parallel.h"
#include "core/scratch.h"
#include "cpu/keys/key_reader.h"

namespace segbin::cpu::grouped {

using core::Groups;

class Grouping {
 public:
  /// Whether rows and slots fit the 32 bits that they are given, and each row has one slot.
  static bool supports(const Keys& keys);

  /// Keys that are grouped already need no scratch memory.
  Grouping(const Keys& keys, core::Threads threads, core::ScratchLayout& layout);

  /// Gives nothing if the keys refuse an id.
  std::optional<Groups> run(const core::Scratch& scratch) const;

 private:
  std::uint32_t* cursors(const core::Scratch& scratch, std::int64_t part) const;
  bool count(const core::Scratch& scratch) const;
  void turn_counts_into_cursors(const core::Scratch& scratch) const;
  void place(const core::Scratch& scratch) const;

  const Keys& keys_;
  core::Threads threads_;
  std::int64_t parts_ = 0;  // Of the rows. Each has a counter for every group.
  std::int64_t cursor_stride_ = 0;
  std::int64_t cursors_at_ = 0;
  std::int64_t order_at_ = 0;
  std::int64_t totals_at_ = 0;
};

}  // namespace segbin::cpu::grouped
