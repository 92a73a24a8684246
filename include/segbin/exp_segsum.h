#pragma once

#include <optional>

#include "segbin/execution.h"
#include "segbin/export.h"
#include "segbin/tensor.h"

namespace segbin {

/// The optional arguments of `exp_segsum` and `exp_segsum_backward`.
struct ExpSegsumOptions {
  /// Where to write the result. It may be strided, but must not overlap an input or itself.
  std::optional<MutableTensorView> out = std::nullopt;
};

/// Mamba-2's decay matrix. For `x` of shape `(..., n)` the result has shape `(..., n, n)`, with
/// `y[..., i, j] = exp(x[j+1] + ... + x[i])` for `j <= i` and 0 above the diagonal.
///
/// `x` is float16, bfloat16, float32 or float64, and the result has its dtype. `-inf` gives exact
/// zeros, and a NaN reaches only the entries whose sum contains it.
SEGBIN_API Tensor exp_segsum(const TensorView& x, const ExpSegsumOptions& options = {},
                             const Context& context = {});

/// The `Plan` of `exp_segsum`.
SEGBIN_API Plan plan_exp_segsum(const TensorView& x, const ExpSegsumOptions& options = {},
                                const Context& context = {});

/// The gradient of `exp_segsum` with respect to `x`. `y` is the result of the forward call, and
/// `grad` is its gradient, with the same shape and dtype. Element `[..., k]` of the result is the
/// sum of `grad[..., i, j] * y[..., i, j]` over `j < k <= i`.
SEGBIN_API Tensor exp_segsum_backward(const TensorView& grad, const TensorView& y,
                                      const ExpSegsumOptions& options = {},
                                      const Context& context = {});

/// The `Plan` of `exp_segsum_backward`.
SEGBIN_API Plan plan_exp_segsum_backward(const TensorView& grad, const TensorView& y,
                                         const ExpSegsumOptions& options = {},
                                         const Context& context = {});

}  // namespace segbin
