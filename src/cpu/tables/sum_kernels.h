// The tuned loops for reducers whose state is a sum. They add rows in the order given, and do not
// count them.
#pragma once

#include <cstdint>
#include <optional>

#include "core/groups.h"
#include "cpu/keys/plain_ids.h"
#include "cpu/tables/reducer_kernels.h"
#include "segbin/dtype.h"

namespace segbin::cpu {

/// The groups in `range`, whose order names the rows to add.
struct GroupedRows {
  core::Groups groups;
  core::Range range;
  /// If there are weights, in the dtype of the sums, the row of entry `i` is first multiplied by
  /// `weights[weight_order[i]]`, or without that order by `weights[i]`.
  const void* weights = nullptr;
  const std::uint32_t* weight_order = nullptr;
  /// Whether the sums start from zero, whatever the table holds.
  bool overwrites = false;
};

inline constexpr std::int64_t kMaxPlainSlotBytes = 32;

struct SumKernels {
  /// As `ReducerKernels::add`.
  void (*add)(const Addends& addends, const Table& table);

  /// Adds a row of `width` values for each id, and returns as `for_each_inside` does. A slot's size
  /// is a power of two, and each row is read past `width` to fill its slot.
  std::int64_t (*add_plain)(const PlainIds& ids, const void* rows, std::int64_t width,
                            const Table& table);

  /// Adds the rows of each group, without weights, to the table, whose first slot is the first
  /// group's. The groups have an order, which takes the place of the list of `rows`.
  void (*add_groups)(const PlainRows& rows, const GroupedRows& grouped, const Table& table);

  /// The same for a width whose sums stay in registers. Returns false for any other.
  bool (*add_short_groups)(const PlainRows& rows, const GroupedRows& grouped, const Table& table);
};

/// There are kernels for sums of each dtype in itself, for 16-bit floats in float32 and for float32
/// in float64. Other data must be converted first.
std::optional<SumKernels> find_sum_kernels(DType data, DType sums);

}  // namespace segbin::cpu
