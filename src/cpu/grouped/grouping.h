// Sorts the numbers of the rows by slot.
#pragma once

#include <cstdint>
#include <optional>

#include "core/groups.h"
#include "cpu/grouped/counting_sort.h"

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
  const Keys& keys_;
  std::optional<CountingSort> sort_;
  std::int64_t order_at_ = 0;
};

}  // namespace segbin::cpu::grouped
