#pragma once

#include <cstdint>
#include <optional>

#include "segbin/axes.h"
#include "segbin/execution.h"
#include "segbin/export.h"
#include "segbin/tensor.h"

namespace segbin {

/// The optional arguments of `bincount`.
struct BincountOptions {
  /// A weight for each element of `x`, which is added in place of 1. Floats are summed in float64,
  /// as with `SegmentSumOptions::precise`. Integers and bools are summed exactly.
  std::optional<TensorView> weights = std::nullopt;
  /// The result has at least this many bins.
  std::int64_t minlength = 0;
  /// The number of bins. By default it is the length of the last axis of `out`, or without `out`,
  /// `max(x.max() + 1, minlength)`.
  std::optional<std::int64_t> length = std::nullopt;
  /// Bool or uint8, in the shape of `x`. Elements where it is zero are neither counted nor checked.
  std::optional<TensorView> mask = std::nullopt;
  /// The result's dtype: int32, int64, float32 or float64. By default it is that of `out`, or else
  /// that of float weights, or else int64. Float weights need a float result.
  std::optional<DType> dtype = std::nullopt;
  /// Where to write the result. It may be strided, but must not overlap an input or itself.
  std::optional<MutableTensorView> out = std::nullopt;
  /// Add to the values in `out`, instead of overwriting them.
  bool accumulate = false;
  /// What to do with a value that is negative, or not below the number of bins.
  OutOfRange out_of_range = OutOfRange::kRaise;
  /// The axes of `x` to count along. The result has the other axes, and then the bins.
  Axes axis = -1;
  /// Sum float weights without error, and round once; see `SegmentReduceOptions::exact`.
  bool exact = false;
};

/// Counts how often each value occurs along `axis` of `x`, which holds any integer type or bool. A
/// count that does not fit an integer result throws `ErrorCode::kCountOverflow`.
///
///     const std::vector<int> x{0, 2, 2};
///     segbin::bincount(x, {.length = 4}).to_vector<std::int64_t>();  // {1, 0, 2, 0}
SEGBIN_API Tensor bincount(const TensorView& x, const BincountOptions& options = {},
                           const Context& context = {});

/// The `Plan` of `bincount`. It reads the elements of `x` and `mask` if neither `length` nor `out`
/// gives the number of bins.
SEGBIN_API Plan plan_bincount(const TensorView& x, const BincountOptions& options = {},
                              const Context& context = {});

/// The optional arguments of `dense_bincount`.
struct DenseBincountOptions {
  /// float32, of rank at most 2, with as many elements as `input`, matched in row-major order. An
  /// array with no elements means that there are no weights.
  std::optional<TensorView> weights = std::nullopt;
  /// Give 1 for each value that occurs, and do not read the weights.
  bool binary_output = false;
  /// Where to write the result. It may be strided, but must not overlap an input or itself.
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

/// The `Plan` of `dense_bincount`.
SEGBIN_API Plan plan_dense_bincount(const TensorView& input, std::int64_t size,
                                    const DenseBincountOptions& options = {},
                                    const Context& context = {});

/// Reads `size` from a tensor, as CANN passes it: a scalar or a 1-D tensor of one element, which
/// must have the dtype of `input`.
SEGBIN_API std::int64_t dense_bincount_size(const TensorView& size, DType input_dtype);

/// The optional arguments of `confusion_matrix`.
struct ConfusionMatrixOptions {
  /// Skip the pairs whose target has this value; their predictions are not checked.
  std::optional<std::int64_t> ignore = std::nullopt;
  /// Where to write the result. It may be strided, but must not overlap an input or itself.
  std::optional<MutableTensorView> out = std::nullopt;
  /// Add to the values in `out`, instead of overwriting them.
  bool accumulate = false;
  /// What to do with a pair that has a class outside `[0, num_classes)`.
  OutOfRange out_of_range = OutOfRange::kRaise;
};

/// Counts pairs into an int64 matrix indexed `[target, prediction]`. Both inputs have the same
/// shape and any integer type or bool.
SEGBIN_API Tensor confusion_matrix(const TensorView& target, const TensorView& prediction,
                                   std::int64_t num_classes,
                                   const ConfusionMatrixOptions& options = {},
                                   const Context& context = {});

/// The `Plan` of `confusion_matrix`.
SEGBIN_API Plan plan_confusion_matrix(const TensorView& target, const TensorView& prediction,
                                      std::int64_t num_classes,
                                      const ConfusionMatrixOptions& options = {},
                                      const Context& context = {});

}  // namespace segbin
