#pragma once

#include <cstdint>
#include <optional>

#include "segbin/axes.h"
#include "segbin/execution.h"
#include "segbin/export.h"
#include "segbin/tensor.h"

namespace segbin {

struct BincountOptions {
  /// Added in place of ones; of `x`'s shape. Floats are summed as by `SegmentSumOptions::precise`,
  /// integers and bools exactly.
  std::optional<TensorView> weights = std::nullopt;
  /// The least number of bins.
  std::int64_t minlength = 0;
  /// The number of bins. By default `out`'s last axis, or else `max(x.max() + 1, minlength)`.
  std::optional<std::int64_t> length = std::nullopt;
  /// Bool or uint8, of `x`'s shape. Ids where it is zero are neither counted nor checked.
  std::optional<TensorView> mask = std::nullopt;
  /// int32, int64, float32 or float64. By default `out`'s, or else that of float weights, or else
  /// int64. Float weights need a float result.
  std::optional<DType> dtype = std::nullopt;
  /// Receives the result. It may be strided, and may overlap neither an input nor itself.
  std::optional<MutableTensorView> out = std::nullopt;
  /// Continue from the values in `out`.
  bool accumulate = false;
  OutOfRange out_of_range = OutOfRange::kRaise;
  /// The axes of `x` that are counted. The others stay, and the bins come after them.
  Axes axis = -1;
  /// Give the true sum of float weights, rounded once; see `SegmentReduceOptions::exact`.
  bool exact = false;
};

/// Counts each value along `axis` of `x`, which holds any integer type or bool.
/// A count that does not fit an integer result is an error.
///
///     const std::vector<int> x{0, 2, 2};
///     segbin::bincount(x, {.length = 4}).to_vector<std::int64_t>();  // {1, 0, 2, 0}
SEGBIN_API Tensor bincount(const TensorView& x, const BincountOptions& options = {},
                           const Context& context = {});

/// Reads `x` and `mask` if neither `length` nor `out` gives the number of bins.
SEGBIN_API Plan plan_bincount(const TensorView& x, const BincountOptions& options = {},
                              const Context& context = {});

struct DenseBincountOptions {
  /// float32, of rank at most 2, with as many elements as `input`, matched in row-major order.
  /// With no elements, it is as if absent.
  std::optional<TensorView> weights = std::nullopt;
  /// Give 1 for each value that occurs, and do not read the weights.
  bool binary_output = false;
  /// Receives the result. It may be strided, and may overlap neither an input nor itself.
  std::optional<MutableTensorView> out = std::nullopt;
};

/// CANN's DenseBincount: float32 counts, `[size]` for 1-D `input` and `[N, size]` for `[N, K]`.
/// `input` is int32 or int64. New code should prefer `bincount`.
///
/// Values from `size` up are ignored, as are negative values in 1-D input. In 2-D input, a negative
/// `v` in row `r` counts in row `r - 1`, bin `v + size`, unless that row or bin is negative too.
SEGBIN_API Tensor dense_bincount(const TensorView& input, std::int64_t size,
                                 const DenseBincountOptions& options = {},
                                 const Context& context = {});

SEGBIN_API Plan plan_dense_bincount(const TensorView& input, std::int64_t size,
                                    const DenseBincountOptions& options = {},
                                    const Context& context = {});

/// Reads a `size` given as CANN gives it: a scalar or one-element 1-D tensor of `input`'s dtype.
SEGBIN_API std::int64_t dense_bincount_size(const TensorView& size, DType input_dtype);

struct ConfusionMatrixOptions {
  /// Skip the pairs whose target has this value; their predictions are not checked.
  std::optional<std::int64_t> ignore = std::nullopt;
  /// Receives the result. It may be strided, and may overlap neither an input nor itself.
  std::optional<MutableTensorView> out = std::nullopt;
  /// Continue from the values in `out`.
  bool accumulate = false;
  /// For a pair with a class outside `[0, num_classes)`.
  OutOfRange out_of_range = OutOfRange::kRaise;
};

/// Counts pairs into an int64 matrix indexed `[target, prediction]`. Both inputs have the same
/// shape and any integer type or bool.
SEGBIN_API Tensor confusion_matrix(const TensorView& target, const TensorView& prediction,
                                   std::int64_t num_classes,
                                   const ConfusionMatrixOptions& options = {},
                                   const Context& context = {});

SEGBIN_API Plan plan_confusion_matrix(const TensorView& target, const TensorView& prediction,
                                      std::int64_t num_classes,
                                      const ConfusionMatrixOptions& options = {},
                                      const Context& context = {});

}  // namespace segbin
