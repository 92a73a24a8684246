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

/// The format that a float dtype is held to. None for integers, which must be equal.
SEGBIN_API std::optional<Precision> precision_of(DType dtype) noexcept;

struct CompareOptions {
  /// Whose threshold applies. By default that of `actual`'s dtype.
  std::optional<Precision> precision = std::nullopt;
  /// Receives `e` for each element, as float64 of `actual`'s shape.
  std::optional<MutableTensorView> errors = std::nullopt;
};

/// With `e = |actual - golden| / (|golden| + 1e-7)` for each element:
struct Comparison {
  /// The least `e` that fails by itself: 10 T, or any above 0 where elements must be equal.
  double bound() const noexcept {
    return threshold > 0 ? 10 * threshold : std::numeric_limits<double>::denorm_min();
  }

  double mere;       ///< The mean of `e`.
  double mare;       ///< The maximum of `e`.
  double threshold;  ///< T; 0 where elements must be equal.
  bool passed;       ///< Whether `mere < T` and `mare < 10 T`, or all are equal if T is 0.
  /// The first element with the largest `e`; none for empty tensors.
  std::optional<Dims> worst_index;
};

/// Checks `actual` against `golden` by CANN's precision standard. The shapes must be equal; the
/// dtypes need not be. Integers must be equal, unless `precision` is given. NaN matches only NaN
/// and an infinity only itself; for any other pair with either, `e` is infinite.
SEGBIN_API Comparison compare(const TensorView& actual, const TensorView& golden,
                              const CompareOptions& options = {}, const Context& context = {});

/// Gives the comparison of a whole from those of its pieces, which had the same precision. The
/// pieces' `worst_index` must count in the whole, and `size` is each one's number of elements.
SEGBIN_API Comparison merge_comparisons(const Comparison& a, std::int64_t a_size,
                                        const Comparison& b, std::int64_t b_size);

}  // namespace segbin
