#pragma once

#include <cstdint>
#include <limits>
#include <optional>

#include "segbin/execution.h"
#include "segbin/export.h"
#include "segbin/tensor.h"

namespace segbin {

/// The number formats that CANN's precision standard gives a threshold for.
enum class Precision {
  kFloat16,     ///< 2^-10
  kBFloat16,    ///< 2^-7
  kFloat32,     ///< 2^-13, which also serves float64
  kHiFloat32,   ///< 2^-11
  kFloat8E4M3,  ///< 2^-3
  kFloat8E5M2,  ///< 2^-2
};

/// The format whose threshold applies to a float dtype. Integers have none, as they must be equal.
SEGBIN_API std::optional<Precision> precision_of(DType dtype) noexcept;

/// The optional arguments of `compare`.
struct CompareOptions {
  /// The format whose threshold applies. By default it is `precision_of(actual.dtype())`.
  std::optional<Precision> precision = std::nullopt;
  /// Receives the relative error of each element, as float64 in the shape of `actual`.
  std::optional<MutableTensorView> errors = std::nullopt;
};

/// The outcome of `compare`. Below, `e = |actual - golden| / (|golden| + 1e-7)` is the relative
/// error of one element, and T is the threshold.
struct Comparison {
  /// The smallest `e` at which a single element fails the comparison: 10 T, or the smallest
  /// positive double where elements must be equal.
  double bound() const noexcept {
    return threshold > 0 ? 10 * threshold : std::numeric_limits<double>::denorm_min();
  }

  double mere;       ///< The mean relative error: the mean of `e`.
  double mare;       ///< The maximum relative error: the largest `e`.
  double threshold;  ///< T, or 0 where elements must be equal.
  bool passed;       ///< Whether `mere < T` and `mare < 10 T`, or all are equal if T is 0.
  /// The index of the first element with the largest `e`. Empty tensors have none.
  std::optional<Dims> worst_index;
};

/// Checks `actual` against `golden` by CANN's precision standard. The shapes must be equal; the
/// dtypes need not be. Integers must be equal, unless `precision` is given. NaN matches only NaN
/// and an infinity only itself; for any other pair with either, `e` is infinite.
SEGBIN_API Comparison compare(const TensorView& actual, const TensorView& golden,
                              const CompareOptions& options = {}, const Context& context = {});

/// Combines the comparisons of two pieces of an array into that of both. They must have the same
/// threshold, and each `worst_index` must be an index into the whole array. `a_size` and `b_size`
/// are the pieces' numbers of elements.
SEGBIN_API Comparison merge_comparisons(const Comparison& a, std::int64_t a_size,
                                        const Comparison& b, std::int64_t b_size);

}  // namespace segbin
