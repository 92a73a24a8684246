// Counts and reductions over bins of real values.
//
// Points in 1 to 16 dimensions are passed as a list with one `Coordinate` for each dimension, whose
// values all have the same shape. The result has an axis of bins for each coordinate. A point is
// dropped if any of its values is in no bin.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "segbin/axes.h"
#include "segbin/bins.h"
#include "segbin/execution.h"
#include "segbin/export.h"
#include "segbin/reduce.h"
#include "segbin/tensor.h"

namespace segbin {

/// The optional arguments of `histogram` and `histogramdd`.
struct HistogramOptions {
  /// A weight for each point, in the shape of the values, which is added in place of 1. Floats are
  /// summed in float64 and rounded once. Integers and bools are summed exactly.
  std::optional<TensorView> weights = std::nullopt;
  /// Bool or uint8, of the values' shape. Points where it is zero are left out.
  std::optional<TensorView> mask = std::nullopt;
  /// The axes to count along. The result has the other axes, and then the bins.
  Axes axis = Axes::all();
  /// The result's dtype: int32, int64, float32 or float64. By default it is that of `out`, or else
  /// that of float weights, or else int64.
  std::optional<DType> dtype = std::nullopt;
  /// Where to write the result. It may be strided, but must not overlap an input or itself.
  std::optional<MutableTensorView> out = std::nullopt;
  /// Add to the values in `out`, instead of overwriting them.
  bool accumulate = false;
  /// Sum float weights without error, and round once; see `SegmentReduceOptions::exact`.
  bool exact = false;
};

/// Counts the values in each bin, or sums their weights. A count that does not fit the result's
/// dtype throws `ErrorCode::kCountOverflow`.
///
///     const std::vector<double> a{0.5, 1, 2, 7};
///     segbin::histogram(a, segbin::Bins::equal(2, 0, 2));  // 1, 2
SEGBIN_API Tensor histogram(const TensorView& a, const Bins& bins,
                            const HistogramOptions& options = {}, const Context& context = {});
/// The `Plan` of `histogram`.
SEGBIN_API Plan plan_histogram(const TensorView& a, const Bins& bins,
                               const HistogramOptions& options = {}, const Context& context = {});

/// Like `histogram`, for points in several dimensions.
///
///     const segbin::Coordinate sample[] = {{x, x_bins}, {y, y_bins}};
///     segbin::histogramdd(sample);
SEGBIN_API Tensor histogramdd(std::span<const Coordinate> sample,
                              const HistogramOptions& options = {}, const Context& context = {});
/// The `Plan` of `histogramdd`.
SEGBIN_API Plan plan_histogramdd(std::span<const Coordinate> sample,
                                 const HistogramOptions& options = {}, const Context& context = {});

/// Reduces the `values` of the points that fall in each bin. The result is exactly that of
/// `segment_reduce` with the bins as segments. The coordinates `x` take the place of the ids, and
/// may have any shape that ids may have. `options.out_of_range` is ignored. `options.reduce`
/// defaults to `kSum`, whereas Python's `binned_reduce` defaults to the mean.
///
///     const segbin::Coordinate x[] = {{depth, segbin::Bins::equal(50, 0, 500)}};
///     segbin::binned_reduce(x, temperature, {.reduce = segbin::Reduce::kMean});
SEGBIN_API Tensor binned_reduce(std::span<const Coordinate> x, const TensorView& values,
                                const SegmentReduceOptions& options, const Context& context = {});
/// The `Plan` of `binned_reduce`.
SEGBIN_API Plan plan_binned_reduce(std::span<const Coordinate> x, const TensorView& values,
                                   const SegmentReduceOptions& options,
                                   const Context& context = {});

/// Like `binned_reduce`, for several statistics at once; see `segment_reduce_several`.
SEGBIN_API std::vector<Tensor> binned_reduce_several(std::span<const Coordinate> x,
                                                     const TensorView& values,
                                                     std::span<const Statistic> statistics,
                                                     const SegmentReduceOptions& options = {},
                                                     const Context& context = {});
/// A `Plan` for each statistic. Each has the `scratch_bytes` of the whole call.
SEGBIN_API std::vector<Plan> plan_binned_reduce_several(std::span<const Coordinate> x,
                                                        const TensorView& values,
                                                        std::span<const Statistic> statistics,
                                                        const SegmentReduceOptions& options = {},
                                                        const Context& context = {});

/// The minimum and the maximum of `a`, as a tensor of two elements, for passing to `Bins::equal`.
/// Its dtype is int64 or uint64 if that of `a` is, and float64 otherwise. Both are NaN if any value
/// is NaN, and the tensor is empty if `a` is.
SEGBIN_API Tensor value_range(const TensorView& a, const Context& context = {});

/// The optional arguments of `bin_ids`.
struct BinIdsOptions {
  /// Where to write the result. It may be strided, but must not overlap an input or itself.
  std::optional<MutableTensorView> out = std::nullopt;
};

/// The index of the bin of each value, as int64, or -1 for a value that is in no bin.
SEGBIN_API Tensor bin_ids(const TensorView& x, const Bins& bins, const BinIdsOptions& options = {},
                          const Context& context = {});
/// The `Plan` of `bin_ids`.
SEGBIN_API Plan plan_bin_ids(const TensorView& x, const Bins& bins,
                             const BinIdsOptions& options = {}, const Context& context = {});

}  // namespace segbin
