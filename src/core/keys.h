// Keys say which slot of a table each row of the input belongs to.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "core/groups.h"
#include "segbin/execution.h"
#include "segbin/tensor.h"

namespace segbin::core {

/// Makes each id stand for the pair `id * classes + second`.
struct IdPairs {
  const TensorView& second;
  std::int64_t classes;
  /// Pairs whose first id has this value are left out.
  std::optional<std::int64_t> ignore;
};

struct BinEdges;

/// Real values, one for each row, and the edges that turn them into bins.
struct BinnedValues {
  const TensorView* values;
  const BinEdges* edges;
};

/// DenseBincount's rule: a negative id counts from the end of the previous batch's bins.
enum class Fold {
  kNone,
  kWithin,     ///< The first batch has no previous one.
  kFromAbove,  ///< The slots start with one more batch, the one before the first.
};

/// The rows are `batches` runs of `length`, and each run has `bins` slots of its own.
struct Keys {
  std::int64_t rows() const { return batches * length; }
  std::int64_t slot_batches() const { return batches + (fold == Fold::kFromAbove ? 1 : 0); }
  std::int64_t slots() const { return slot_batches() * bins; }

  /// One for each row, in row-major order. Null if the keys are the offsets of `groups`.
  const TensorView* ids;
  std::int64_t batches = 1;
  std::int64_t length;
  std::int64_t bins;
  OutOfRange out_of_range = OutOfRange::kRaise;
  /// Rows where it is zero are left out.
  const TensorView* mask = nullptr;
  const IdPairs* pairs = nullptr;
  Fold fold = Fold::kNone;
  /// If the rows have been grouped already.
  std::optional<Groups> groups = std::nullopt;
  /// For histograms: a row's id is the row-major index of its bin in the grid of these coordinates.
  /// `ids` then points at the first coordinate's values.
  std::span<const BinnedValues> binned = {};
};

}  // namespace segbin::core
