#include "cpu/keys/sorted_ids.h"

#include <cstdint>

#include "core/elements.h"

namespace segbin::cpu {
namespace {

std::int64_t id_at(const core::Elements& ids, std::int64_t row) {
  std::int64_t id = 0;
  ids.read({row, 1}, &id);
  return id;
}

/// A binary search. Even on unsorted ids, a larger `id` never gives an earlier row: where two
/// searches first differ, the one for the larger id goes right.
std::int64_t first_row_from(const core::Elements& ids, std::int64_t id) {
  core::Range rows{0, ids.size()};
  while (rows.size > 0) {
    const std::int64_t middle = rows.first + rows.size / 2;
    rows = id_at(ids, middle) < id ? core::Range{middle + 1, rows.end() - middle - 1}
                                   : core::Range{rows.first, rows.size / 2};
  }
  return rows.first;
}

}  // namespace

bool seem_sorted(const core::Keys& keys) {
  constexpr std::int64_t kSamples = 32;
  if (keys.ids == nullptr || keys.batches != 1 || keys.length < kSamples || keys.mask != nullptr ||
      keys.pairs != nullptr || !keys.binned.empty() || keys.fold != core::Fold::kNone) {
    return false;
  }
  const core::Elements ids(*keys.ids);
  const core::Range rows{0, keys.length};
  const std::int64_t first = id_at(ids, 0);
  std::int64_t last = first;
  for (std::int64_t sample = 0; sample < kSamples; ++sample) {
    const std::int64_t id = id_at(ids, rows.part(sample, kSamples).end() - 1);
    if (id < last) return false;
    last = id;
  }
  return 0 <= first && first < last && last < keys.bins;
}

core::Range rows_of_window(const core::Keys& keys, core::Range window) {
  const core::Elements ids(*keys.ids);
  const std::int64_t first = window.first == 0 ? 0 : first_row_from(ids, window.first);
  const std::int64_t end =
      window.end() == keys.bins ? ids.size() : first_row_from(ids, window.end());
  return {first, end - first};
}

}  // namespace segbin::cpu
