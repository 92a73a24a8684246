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
  /// Whether row numbers and slots fit 32 bits, and each row has at most one slot.
  static bool supports(const Keys& keys);

  /// Keys that are grouped already need no scratch memory.
  Grouping(const Keys& keys, core::Threads threads, core::ScratchLayout& layout);

  /// Returns nothing if there is a bad id.
  std::optional<Groups> run(const core::Scratch& scratch) const;

 private:
  const Keys& keys_;
  std::optional<CountingSort> sort_;
  std::int64_t order_at_ = 0;
};

}  // namespace segbin::cpu::grouped
