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
  /// Of one column of a slot.
  std::int64_t cell_bytes;
  /// Into how many parts the rows must be cut. None if their order does not matter.
  std::optional<std::int64_t> parts;
  /// Whether the result is a table that the stream engine can continue in place.
  bool resumes_in_place = false;
  /// As a softmax does. The grouped engine makes them all while a small group is in the cache.
  bool makes_several_passes = false;
};

core::Engine choose_engine(const Workload& workload, core::Threads threads);

}  // namespace segbin::cpu
