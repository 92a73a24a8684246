// What src/ops hands to a back end: arguments that have passed every check but that of their
// elements' values. A back end gives `scratch_bytes(problem, context)`, which reads no elements,
// and `run(problem, context)`.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "core/groups.h"
#include "segbin/execution.h"
#include "segbin/ssd_scan.h"
#include "segbin/tensor.h"

namespace segbin::core {

/// Unless it is `kDone`, the result has not been touched.
enum class Outcome { kDone, kBadId, kOverflow };

struct SegmentSumProblem {
  std::string_view op;
  const TensorView& data;
  const TensorView& ids;
  const MutableTensorView& result;
  bool accumulate;
  bool precise;
  OutOfRange out_of_range;
  std::optional<Groups> groups;  // If the ids have been grouped already.
};

/// Makes each id stand for the pair `id * classes + second`.
struct IdPairs {
  const TensorView& second;
  std::int64_t classes;
  /// Pairs whose first id has this value are left out.
  std::optional<std::int64_t> ignore;
};

/// Counts `batches` runs of `length` ids, each into `bins` elements of the result.
struct BincountProblem {
  std::string_view op;
  const TensorView& ids;
  const MutableTensorView& result;
  std::int64_t batches;
  std::int64_t length;
  std::int64_t bins;
  const TensorView* weights = nullptr;
  const TensorView* mask = nullptr;
  const IdPairs* pairs = nullptr;
  bool accumulate = false;
  OutOfRange out_of_range = OutOfRange::kRaise;
  /// Give 1 in place of each count above 0.
  bool is_binary = false;
  /// A negative id counts from the end of the previous batch's bins, as in DenseBincount.
  bool folds_negative_ids = false;
};

struct ByteHistogramProblem {
  std::string_view op;
  const TensorView& data;
  const TensorView* mask;
  const MutableTensorView& result;
  bool accumulate;
};

struct ExpSegsumProblem {
  std::string_view op;
  const TensorView& x;
  const MutableTensorView& result;
};

struct ExpSegsumBackwardProblem {
  std::string_view op;
  const TensorView& grad;
  const TensorView& y;
  const MutableTensorView& result;
};

struct SsdScanProblem {
  std::string_view op;
  const SsdScanInputs& inputs;
  const SsdScanResult& result;
};

struct SsdScanBackwardProblem {
  std::string_view op;
  const TensorView& grad;
  const std::optional<TensorView>& grad_final_state;
  const SsdScanInputs& inputs;
  const SsdScanGradients& gradients;
};

/// The relative errors of `compare`, over tensors that are not empty.
struct RelativeErrors {
  double mean;
  double largest;
  std::int64_t largest_position;
};

}  // namespace segbin::core
