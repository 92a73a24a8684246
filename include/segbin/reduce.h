// Every reduction by segment, through one function.
//
// `axis` names the axes of `data` that are reduced. They become one axis of segments, in the place
// of the first of them. The ids, of any integer type or bool, are either
//
// - shared: of exactly the shape of those axes; or
// - one for each element: of `data`'s rank, and broadcastable to it.
//
// "Index order" is row-major order over the reduced axes, and a position counts in that order.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <variant>
#include <vector>

#include "segbin/axes.h"
#include "segbin/execution.h"
#include "segbin/export.h"
#include "segbin/segments.h"
#include "segbin/tensor.h"

namespace segbin {

enum class Reduce {
  kSum,        ///< As `segment_sum`. Empty: 0.
  kMean,       ///< As `segment_mean`. Empty: NaN.
  kMax,        ///< As `segment_max`. Empty: NaN, or 0 for integers.
  kMin,        ///< As `segment_min`. Empty: NaN, or 0 for integers.
  kCount,      ///< The number of elements, as int64. Empty: 0.
  kArgMax,     ///< The position of the first maximum or the first NaN, as int64. Empty: -1.
  kArgMin,     ///< The same for the minimum.
  kProd,       ///< The product, in the order and dtypes of a sum. Empty: 1.
  kFirst,      ///< The first element. Empty: NaN, or 0 for integers.
  kLast,       ///< The last element. Empty: NaN, or 0 for integers.
  kAny,        ///< Whether any element is nonzero, as bool. Empty: false.
  kAll,        ///< Whether all are. Empty: true.
  kVar,        ///< The variance, in the dtypes of a mean. NaN for `ddof` elements or fewer.
  kStd,        ///< Its square root.
  kLogSumExp,  ///< `log(sum(exp(x)))`, in the dtypes of a mean. Empty: -inf.
  kMedian,     ///< The quantile at 0.5.
  kQuantile,   ///< At `q`, by NumPy's linear method, in the dtypes of a mean. Empty: NaN.
};

/// Every value of `Reduce`.
SEGBIN_API std::span<const Reduce> all_reductions() noexcept;

/// The name that Python uses, such as "argmax". It is empty for an unknown value.
SEGBIN_API std::string_view name_of(Reduce reduce) noexcept;

/// Whether pieces of the input can be reduced apart, by a `Combiner`. A quantile needs them all.
SEGBIN_API bool can_merge(Reduce reduce) noexcept;

/// A number for an array of any dtype. A double alone could not hold every int64.
using Scalar = std::variant<std::int64_t, double>;

/// None, one or a list of numbers from 0 to 1.
using Fractions = std::variant<std::monostate, double, std::vector<double>>;

struct SegmentReduceOptions {
  Reduce reduce = Reduce::kSum;
  Axes axis = 0;
  /// Replaces the value of an empty segment. An integer result must be able to hold it exactly.
  std::optional<Scalar> fill = std::nullopt;
  /// The result's dtype, where the reduction offers a choice. Follows `out` if that is given.
  std::optional<DType> dtype = std::nullopt;
  /// Combine floats in float64. A mean, and what has its dtypes, always does.
  bool precise = false;
  /// Receives the result. It may be strided, and may overlap neither an input nor itself.
  std::optional<MutableTensorView> out = std::nullopt;
  /// Continue from the values in `out`. For a reduction that takes a wider `dtype`, as a sum
  /// does, and without `fill`. A `Combiner` continues any reduction.
  bool accumulate = false;
  /// For `kMax`, `kMin`, `kFirst` and `kLast`: receives each result's position as int64, or -1.
  std::optional<MutableTensorView> index = std::nullopt;
  OutOfRange out_of_range = OutOfRange::kRaise;
  /// Leave out each NaN, which otherwise propagates. A segment with nothing kept is empty.
  bool skip_nan = false;
  /// Keeps the elements where it is nonzero. It is bool or uint8, and broadcasts to `data`. The ids
  /// of the other elements are still checked.
  std::optional<TensorView> mask = std::nullopt;
  /// The same, but leaves those elements out, as the mask of a NumPy masked array does.
  std::optional<TensorView> missing = std::nullopt;
  /// A variance divides by the count less this.
  double ddof = 0;
  /// For `kQuantile` alone. A list gives the result one more axis, which comes first.
  Fractions q = {};
  /// For `kSum` and `kMean`: take the true sum, and round it once. The result then depends only on
  /// the set of values. With `accumulate`, the value in `out` is one more. It overrides `precise`.
  bool exact = false;
};

/// Reduces the elements of `data` that share an id. `data` is bool, any integer, float16, bfloat16,
/// float32 or float64. Without `num_segments`, there are as many segments as `out` has, or else
/// `infer_num_segments(segment_ids)`.
///
///     const std::vector<float> data{1, 2, 4};
///     const std::vector<int> ids{1, 0, 1};
///     segbin::segment_reduce(data, ids, std::nullopt, {.reduce = segbin::Reduce::kMax});  // 2, 4
SEGBIN_API Tensor segment_reduce(const TensorView& data, const TensorView& segment_ids,
                                 std::optional<std::int64_t> num_segments = std::nullopt,
                                 const SegmentReduceOptions& options = {},
                                 const Context& context = {});
SEGBIN_API Tensor segment_reduce(const TensorView& data, const Segments& segments,
                                 const SegmentReduceOptions& options = {},
                                 const Context& context = {});

/// Reads `segment_ids` if neither `num_segments` nor `out` gives the number of segments.
SEGBIN_API Plan plan_segment_reduce(const TensorView& data, const TensorView& segment_ids,
                                    std::optional<std::int64_t> num_segments = std::nullopt,
                                    const SegmentReduceOptions& options = {},
                                    const Context& context = {});
SEGBIN_API Plan plan_segment_reduce(const TensorView& data, const Segments& segments,
                                    const SegmentReduceOptions& options = {},
                                    const Context& context = {});

/// One of the results of `segment_reduce_several`.
struct Statistic {
  Reduce reduce;
  /// As `SegmentReduceOptions::out`. It may not overlap another statistic's.
  std::optional<MutableTensorView> out = std::nullopt;
};

/// Gives for each statistic the bits that `segment_reduce` would. It reads `data` once for all but
/// the quantiles, or twice if a float sum or product that is not `precise` needs another order than
/// the rest. The options apply to each; their `reduce` is not read, and `out`, `accumulate` and
/// `index` must be left out.
///
///     const segbin::Statistic wanted[] = {{segbin::Reduce::kMean}, {segbin::Reduce::kStd}};
///     segbin::segment_reduce_several(data, ids, std::nullopt, wanted, {.skip_nan = true});
SEGBIN_API std::vector<Tensor> segment_reduce_several(const TensorView& data,
                                                      const TensorView& segment_ids,
                                                      std::optional<std::int64_t> num_segments,
                                                      std::span<const Statistic> statistics,
                                                      const SegmentReduceOptions& options = {},
                                                      const Context& context = {});
SEGBIN_API std::vector<Tensor> segment_reduce_several(const TensorView& data,
                                                      const Segments& segments,
                                                      std::span<const Statistic> statistics,
                                                      const SegmentReduceOptions& options = {},
                                                      const Context& context = {});

/// A plan for each statistic. Each has the `scratch_bytes` of the whole call.
SEGBIN_API std::vector<Plan> plan_segment_reduce_several(const TensorView& data,
                                                         const TensorView& segment_ids,
                                                         std::optional<std::int64_t> num_segments,
                                                         std::span<const Statistic> statistics,
                                                         const SegmentReduceOptions& options = {},
                                                         const Context& context = {});
SEGBIN_API std::vector<Plan> plan_segment_reduce_several(const TensorView& data,
                                                         const Segments& segments,
                                                         std::span<const Statistic> statistics,
                                                         const SegmentReduceOptions& options = {},
                                                         const Context& context = {});

/// The largest id plus one, or 0 if no id is that large.
SEGBIN_API std::int64_t infer_num_segments(const TensorView& segment_ids,
                                           const Context& context = {});

}  // namespace segbin
