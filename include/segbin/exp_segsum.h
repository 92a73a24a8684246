#pragma once

#include <optional>

#include "segbin/execution.h"
#include "segbin/export.h"
#include "segbin/tensor.h"

namespace segbin {

struct ExpSegsumOptions {
  /// Receives the result. It may be strided, and may overlap neither an input nor itself.
  std::optional<MutableTensorView> out = std::nullopt;
};

/// Mamba-2's decay matrix. For `x` of shape `(..., n)` the result has shape `(..., n, n)`, with
/// `y[..., i, j] = exp(x[j+1] + ... + x[i])` for `j <= i` and 0 above the diagonal.
///
/// `x` is float16, bfloat16, float32 or float64, and the result has its dtype. `-inf` gives exact
/// zeros, and a NaN reaches only the entries whose sum contains it.
SEGBIN_API Tensor exp_segsum(const TensorView& x, const ExpSegsumOptions& options = {},
                             const Context& context = {});

SEGBIN_API Plan plan_exp_segsum(const TensorView& x, const ExpSegsumOptions& options = {},
                                const Context& context = {});

/// The gradient of `exp_segsum` for its input, from its result `y` and the gradient `grad` of that:
/// `dx[..., k]` is the sum of `grad[..., i, j] * y[..., i, j]` over `j < k <= i`.
/// `grad` and `y` have the same shape and dtype.
SEGBIN_API Tensor exp_segsum_backward(const TensorView& grad, const TensorView& y,
                                      const ExpSegsumOptions& options = {},
                                      const Context& context = {});

SEGBIN_API Plan plan_exp_segsum_backward(const TensorView& grad, const TensorView& y,
                                         const ExpSegsumOptions& options = {},
                                         const Context& context = {});

}  // namespace segbin
