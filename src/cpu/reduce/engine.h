// The one place where an engine is chosen. Both give the same bits.
#pragma once

#include <cstdint>
#include <optional>

#include "core/keys.h"
#include "core/parallel.h"
#include "core/tuning.h"
#include "cpu/rows/rows.h"

namespace segbin::cpu {

struct Workload {
  const core::Keys& keys;
  Panels panels;
  /// The bytes of one column of a slot.
  std::int64_t cell_bytes;
  /// Into how many parts the rows must be cut. None if their order does not matter.
  std::optional<std::int64_t> parts;
  /// Whether the result is a table that the stream engine can continue in place.
  bool resumes_in_place = false;
  /// Whether the rows are read several times, as in a softmax. The grouped engine makes all the
  /// passes over a small group while it is in the cache.
  bool makes_several_passes = false;
};

core::Engine choose_engine(const Workload& workload, core::Threads threads);

}  // namespace segbin::cpu
