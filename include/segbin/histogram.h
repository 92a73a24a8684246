// Counts and reductions over bins of real values.
//
// A `sample` has a `Coordinate` for each dimension, from 1 to 16, and all their values have one
// shape. A result has an axis of bins for each. A point is dropped if any of its values is in no
// bin.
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

struct HistogramOptions {
  /// Added in place of ones; of the values' shape. Floats are summed in float64 and rounded once,
  /// integers and bools exactly.
  std::optional<TensorView> weights = std::nullopt;
  /// Bool or uint8, of the values' shape. Points where it is zero are left out.
  std::optional<TensorView> mask = std::nullopt;
  /// The axes to count along. The result has the other axes, and then the bins.
  Axes axis = Axes::all();
  /// int32, int64, float32 or float64. By default that of `out`, of float weights, or else int64.
  std::optional<DType> dtype = std::nullopt;
  /// Receives the result. It may be strided, and may overlap neither an input nor itself.
  std::optional<MutableTensorView> out = std::nullopt;
  /// Continue from the values in `out`.
  bool accumulate = false;
  /// Give the true sum of float weights, rounded once; see `SegmentReduceOptions::exact`.
  bool exact = false;
};

/// Counts the values in each bin, or sums their weights. A count that does not fit the result's
/// dtype throws `ErrorCode::kCountOverflow`.
///
///     const std::vector<double> a{0.5, 1, 2, 7};
///     segbin::histogram(a, segbin::Bins::equal(2, 0, 2));  // 1, 2
SEGBIN_API Tensor histogram(const TensorView& a, const Bins& bins,
                            const HistogramOptions& options = {}, const Context& context = {});
SEGBIN_API Plan plan_histogram(const TensorView& a, const Bins& bins,
                               const HistogramOptions& options = {}, const Context& context = {});

/// The same in any number of dimensions.
///
///     const segbin::Coordinate sample[] = {{x, x_bins}, {y, y_bins}};
///     segbin::histogramdd(sample);
SEGBIN_API Tensor histogramdd(std::span<const Coordinate> sample,
                              const HistogramOptions& options = {}, const Context& context = {});
SEGBIN_API Plan plan_histogramdd(std::span<const Coordinate> sample,
                                 const HistogramOptions& options = {}, const Context& context = {});

/// `segment_reduce` with bins for segments, and with its bits. The coordinates take the place of
/// the ids, and have any shape that those may have. `options.out_of_range` is not read.
///
///     const segbin::Coordinate x[] = {{depth, segbin::Bins::equal(50, 0, 500)}};
///     segbin::binned_reduce(x, temperature, {.reduce = segbin::Reduce::kMean});
SEGBIN_API Tensor binned_reduce(std::span<const Coordinate> x, const TensorView& values,
                                const SegmentReduceOptions& options, const Context& context = {});
SEGBIN_API Plan plan_binned_reduce(std::span<const Coordinate> x, const TensorView& values,
                                   const SegmentReduceOptions& options,
                                   const Context& context = {});

/// The same for `segment_reduce_several`.
SEGBIN_API std::vector<Tensor> binned_reduce_several(std::span<const Coordinate> x,
                                                     const TensorView& values,
                                                     std::span<const Statistic> statistics,
                                                     const SegmentReduceOptions& options = {},
                                                     const Context& context = {});
SEGBIN_API std::vector<Plan> plan_binned_reduce_several(std::span<const Coordinate> x,
                                                        const TensorView& values,
                                                        std::span<const Statistic> statistics,
                                                        const SegmentReduceOptions& options = {},
                                                        const Context& context = {});

/// The least and the greatest value, from which equal bins can be made: as int64 or uint64 if the
/// values are, and otherwise as float64. Both are NaN if any value is. It is empty if `a` is.
SEGBIN_API Tensor value_range(const TensorView& a, const Context& context = {});

struct BinIdsOptions {
  /// Receives the result. It may be strided, and may overlap neither an input nor itself.
  std::optional<MutableTensorView> out = std::nullopt;
};

/// The bin of each value as int64, or -1 if it is in none.
SEGBIN_API Tensor bin_ids(const TensorView& x, const Bins& bins, const BinIdsOptions& options = {},
                          const Context& context = {});
SEGBIN_API Plan plan_bin_ids(const TensorView& x, const Bins& bins,
                             const BinIdsOptions& options = {}, const Context& context = {});

}  // namespace segbin
