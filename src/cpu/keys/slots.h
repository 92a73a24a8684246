// The vector loops behind KeyReader.
#pragma once

#include <cstdint>

#include "core/arithmetic.h"

namespace segbin::cpu {

/// Ids as a plain array of one of two widths.
struct IdBlock {
  const std::int32_t* narrow = nullptr;
  const std::int64_t* wide = nullptr;
  const std::uint8_t* kept = nullptr;  // Null if every id is kept.
  std::int64_t count = 0;
};

struct Selector {
  core::Range window;
  std::int64_t valid_end;
  const void* labels;  // Four bytes for each id, which are selected along with it.
  std::uint32_t* slots;
  std::uint32_t* selected_labels;
};

struct Selection {
  std::int64_t count;
  bool saw_invalid;
  bool saw_negative;
};

/// The slots of all the ids, in `buffer` or in place, or null if one is outside `window`.
const std::uint32_t* slots_if_all_inside(const IdBlock& ids, core::Range window,
                                         std::uint32_t* buffer);

/// Writes the slots and labels of the kept ids in the window. Both arrays have room for all.
Selection select_slots(const IdBlock& ids, const Selector& selector);

/// Writes where each run of equal slots ends, and returns how many there are. `count` is above 0,
/// and `ends` has room for as many.
std::int64_t find_run_ends(const std::uint32_t* slots, std::int64_t count, std::uint32_t* ends);

core::Int128 largest_kept(const IdBlock& ids, bool is_uint64);

/// Gives `first * classes + second`, or -1 where either is invalid. Keeps those pairs whose first
/// is not `ignore`.
void combine_pairs(const std::int64_t* first, const std::int64_t* second, std::int64_t count,
                   std::int64_t classes, std::int64_t ignore, std::int64_t* combined,
                   std::uint8_t* kept);

}  // namespace segbin::cpu
