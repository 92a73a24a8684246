// What src/ops hands to a back end: arguments that have passed every check but that of their
// elements' values. A back end gives `scratch_bytes(problem, context)`, which reads no elements,
// and `run(problem, context)`.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "core/keys.h"
#include "segbin/execution.h"
#include "segbin/tensor.h"

// Only declared, as nearly every file includes this one.
namespace segbin {
struct SsdScanGradients;
struct SsdScanInputs;
struct SsdScanResult;
}  // namespace segbin

namespace segbin::core {

/// Unless it is `kDone`, the result has not been touched.
enum class Outcome { kDone, kBadId, kOverflow };

/// The result has an element for each slot.
struct BincountProblem {
  std::string_view op;
  Keys keys;
  const MutableTensorView& result;
  const TensorView* weights = nullptr;
  bool accumulate = false;
  /// Give 1 in place of each count above 0.
  bool is_binary = false;
  /// For float weights.
  bool is_exact = false;
};

/// The result has an element for each value.
struct BinIdsProblem {
  BinnedValues binned;
  const MutableTensorView& result;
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
