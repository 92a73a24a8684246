// Every reduction by segment, through one function.
//
// `axis` names the axes of `data` that are reduced. In the result they become one axis of segments,
// in the place of the first of them. The ids hold any integer type or bool, and have one of two
// shapes:
//
// - exactly the shape of the reduced axes, so that all the other axes share them; or
// - a shape of the rank of `data` that broadcasts to it, so that each element has its own id.
//
// "Index order" is row-major order over the reduced axes. An element's "position" is its number in
// that order.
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

/// How the elements of a segment are combined. "Empty" is the result for a segment without
/// elements, unless `SegmentReduceOptions::fill` replaces it.
enum class Reduce {
  kSum,        ///< As `segment_sum`. Empty: 0.
  kMean,       ///< As `segment_mean`. Empty: NaN.
  kMax,        ///< As `segment_max`. Empty: NaN, or 0 for integers.
  kMin,        ///< As `segment_min`. Empty: NaN, or 0 for integers.
  kCount,      ///< The number of elements, as int64. Empty: 0.
  kArgMax,     ///< The position of the first maximum or the first NaN, as int64. Empty: -1.
  kArgMin,     ///< The position of the first minimum or the first NaN, as int64. Empty: -1.
  kProd,       ///< The product, with the same order and dtypes as `kSum`. Empty: 1.
  kFirst,      ///< The first element. Empty: NaN, or 0 for integers.
  kLast,       ///< The last element. Empty: NaN, or 0 for integers.
  kAny,        ///< Whether any element is nonzero, as bool. Empty: false.
  kAll,        ///< Whether every element is nonzero, as bool. Empty: true.
  kVar,        ///< The variance, with the dtypes of `kMean`. NaN for `ddof` elements or fewer.
  kStd,        ///< The standard deviation, which is the square root of `kVar`.
  kLogSumExp,  ///< `log(sum(exp(x)))`, with the dtypes of `kMean`. Empty: -inf.
  kMedian,     ///< The quantile at 0.5. Empty: NaN.
  kQuantile,   ///< At `q`, by NumPy's linear method, with the dtypes of `kMean`. Empty: NaN.
};

/// Every value of `Reduce`.
SEGBIN_API std::span<const Reduce> all_reductions() noexcept;

/// The name that Python uses, such as "argmax". It is empty for an unknown value.
SEGBIN_API std::string_view name_of(Reduce reduce) noexcept;

/// Whether a `Combiner` can compute the reduction in pieces. It cannot for a median or a quantile,
/// which need all of a segment's elements at once.
SEGBIN_API bool can_merge(Reduce reduce) noexcept;

/// A single value for an array of any dtype. It is a variant because a double cannot hold every
/// int64.
using Scalar = std::variant<std::int64_t, double>;

/// The quantiles to compute, each from 0 to 1: none, one number, or a list.
using Fractions = std::variant<std::monostate, double, std::vector<double>>;

/// The optional arguments of `segment_reduce`, `binned_reduce` and their `_several` forms.
struct SegmentReduceOptions {
  /// The reduction to compute.
  Reduce reduce = Reduce::kSum;
  /// The axes of `data` that are reduced; see segbin/reduce.h.
  Axes axis = 0;
  /// The result for an empty segment, in place of the default that `Reduce` lists. An integer
  /// result must be able to hold it exactly.
  std::optional<Scalar> fill = std::nullopt;
  /// The result's dtype, where the reduction offers a choice. By default it is that of `out`, if
  /// that is given.
  std::optional<DType> dtype = std::nullopt;
  /// Combine floats in float64. A mean, a variance, a deviation, a log-sum-exp and a quantile
  /// always do.
  bool precise = false;
  /// Where to write the result. It may be strided, but must not overlap an input or itself.
  std::optional<MutableTensorView> out = std::nullopt;
  /// Continue from the values in `out`, instead of overwriting them. Only for `kSum` and `kProd`,
  /// and without `fill`. Use a `Combiner` to continue other reductions.
  bool accumulate = false;
  /// For `kMax`, `kMin`, `kFirst` and `kLast`: receives the position of the element that gave each
  /// result, or -1 for an empty segment. It is int64, in the shape of the result.
  std::optional<MutableTensorView> index = std::nullopt;
  /// What to do with an id outside `[0, num_segments)`.
  OutOfRange out_of_range = OutOfRange::kRaise;
  /// Leave out each NaN, which otherwise propagates. A segment with no elements left is empty.
  bool skip_nan = false;
  /// Only the elements where this is nonzero are reduced. It is bool or uint8, and broadcasts to
  /// `data`. The ids of the other elements are still checked.
  std::optional<TensorView> mask = std::nullopt;
  /// The opposite of `mask`: elements where this is nonzero are left out, as in a NumPy masked
  /// array.
  std::optional<TensorView> missing = std::nullopt;
  /// Delta degrees of freedom, as in NumPy: `kVar` and `kStd` divide by `count - ddof`.
  double ddof = 0;
  /// The quantiles for `kQuantile`, which needs them; other reductions refuse them. A list adds an
  /// axis at the front of the result.
  Fractions q = {};
  /// For `kSum` and `kMean`: compute the sum without error, and round once. The result then does
  /// not depend on the order of the values. With `accumulate`, the value in `out` is one more term
  /// of that sum. It overrides `precise`.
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
/// The same, with ids that a `Segments` has grouped.
SEGBIN_API Tensor segment_reduce(const TensorView& data, const Segments& segments,
                                 const SegmentReduceOptions& options = {},
                                 const Context& context = {});

/// The `Plan` of `segment_reduce`. It reads the elements of `segment_ids` if neither `num_segments`
/// nor `out` gives the number of segments.
SEGBIN_API Plan plan_segment_reduce(const TensorView& data, const TensorView& segment_ids,
                                    std::optional<std::int64_t> num_segments = std::nullopt,
                                    const SegmentReduceOptions& options = {},
                                    const Context& context = {});
/// The `Plan` of `segment_reduce` with a `Segments`.
SEGBIN_API Plan plan_segment_reduce(const TensorView& data, const Segments& segments,
                                    const SegmentReduceOptions& options = {},
                                    const Context& context = {});

/// One reduction that `segment_reduce_several` is to compute.
struct Statistic {
  Reduce reduce;
  /// If given, this result is written here, as with `SegmentReduceOptions::out`. It must not
  /// overlap that of another statistic.
  std::optional<MutableTensorView> out = std::nullopt;
};

/// Computes several reductions of the same data, each with exactly the result of `segment_reduce`.
/// The options apply to all of them. `options.reduce` is ignored, and `out`, `accumulate` and
/// `index` must be left unset.
///
/// It reads `data` once for all statistics other than quantiles. It reads it twice if a float sum
/// or product that is not `precise` must be computed in another order than the rest.
///
///     const segbin::Statistic wanted[] = {{segbin::Reduce::kMean}, {segbin::Reduce::kStd}};
///     segbin::segment_reduce_several(data, ids, std::nullopt, wanted, {.skip_nan = true});
SEGBIN_API std::vector<Tensor> segment_reduce_several(const TensorView& data,
                                                      const TensorView& segment_ids,
                                                      std::optional<std::int64_t> num_segments,
                                                      std::span<const Statistic> statistics,
                                                      const SegmentReduceOptions& options = {},
                                                      const Context& context = {});
/// The same, with ids that a `Segments` has grouped.
SEGBIN_API std::vector<Tensor> segment_reduce_several(const TensorView& data,
                                                      const Segments& segments,
                                                      std::span<const Statistic> statistics,
                                                      const SegmentReduceOptions& options = {},
                                                      const Context& context = {});

/// A `Plan` for each statistic. Each has the `scratch_bytes` of the whole call.
SEGBIN_API std::vector<Plan> plan_segment_reduce_several(const TensorView& data,
                                                         const TensorView& segment_ids,
                                                         std::optional<std::int64_t> num_segments,
                                                         std::span<const Statistic> statistics,
                                                         const SegmentReduceOptions& options = {},
                                                         const Context& context = {});
/// A `Plan` for each statistic. Each has the `scratch_bytes` of the whole call.
SEGBIN_API std::vector<Plan> plan_segment_reduce_several(const TensorView& data,
                                                         const Segments& segments,
                                                         std::span<const Statistic> statistics,
                                                         const SegmentReduceOptions& options = {},
                                                         const Context& context = {});

/// The largest id plus one, or 0 if there are no ids or all are negative.
SEGBIN_API std::int64_t infer_num_segments(const TensorView& segment_ids,
                                           const Context& context = {});

}  // namespace segbin
