// Rows sorted by slot: what back ends read of a `Segments` or a `Graph`.
#pragma once

#include <cstdint>

#include "core/arithmetic.h"

namespace segbin::core {

/// Group `g` holds the rows from `order[starts[g]]` up to `order[starts[g + 1]]`, ascending. Rows
/// that were dropped are in no group. An index into `order` is called an entry.
struct Groups {
  std::int64_t size_of(std::int64_t group) const { return starts[group + 1] - starts[group]; }
  Range entries_of(Range groups) const {
    return {starts[groups.first], starts[groups.end()] - starts[groups.first]};
  }
  Range entries() const { return entries_of({0, count}); }
  std::int64_t row_of(std::int64_t entry) const { return order != nullptr ? order[entry] : entry; }

  const std::uint32_t* order;  // Null if the rows are in order already.
  const std::uint32_t* starts;
  std::int64_t count;
};

/// Edges grouped by one of their ends, with the other end of each entry.
struct Edges {
  Groups groups;
  const std::uint32_t* neighbours;
};

}  // namespace segbin::core
