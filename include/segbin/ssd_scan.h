#pragma once

#include <optional>

#include "segbin/execution.h"
#include "segbin/export.h"
#include "segbin/tensor.h"

namespace segbin {

/// The inputs of a scan over `b` sequences of `T` tokens, with `H` heads of `P` channels, `G`
/// groups of heads and a state of size `N`. Each input except `seq_idx` is float16, bfloat16 or
/// float32, and their dtypes may differ.
struct SsdScanInputs {
  TensorView x;   ///< `(b, T, H, P)`
  TensorView dt;  ///< `(b, T, H)`
  TensorView A;   ///< `(H)`
  TensorView B;   ///< `(b, T, G, N)`. `G` divides `H`, and head `h` is in group `h / (H / G)`.
  TensorView C;   ///< `(b, T, G, N)`
  std::optional<TensorView> D = std::nullopt;              ///< `(H)`
  std::optional<TensorView> initial_state = std::nullopt;  ///< `(b, H, P, N)`; zeros if left out.
  /// `(b, T)` integers, for sequences that are packed with several documents. The state restarts
  /// from zero at each token whose value differs from that of the token before it.
  std::optional<TensorView> seq_idx = std::nullopt;
};

/// The optional arguments of `ssd_scan`. A view that receives a result may be strided, but must not
/// overlap another argument or itself.
struct SsdScanOptions {
  /// Also return the state after the last token.
  bool return_final_state = false;
  /// Receives `y`.
  std::optional<MutableTensorView> out = std::nullopt;
  /// Receives the final state, and implies `return_final_state`.
  std::optional<MutableTensorView> final_state_out = std::nullopt;
};

/// The results of `ssd_scan`.
struct SsdScanResult {
  /// The output, with the shape and dtype of `x`.
  Tensor y;
  /// The state after the last token, if it was asked for, as float32 of shape `(b, H, P, N)`. Pass
  /// it as the next call's `initial_state` to continue the sequences.
  std::optional<Tensor> final_state;
};

/// Mamba-2's scan. For each head, in float32:
///
///     state[t] = exp(dt[t] * A) * state[t-1] + dt[t] * outer(x[t], B[t])
///     y[t]     = state[t] @ C[t] + D * x[t]
///
/// Float32 values below the smallest normal number count as zero.
SEGBIN_API SsdScanResult ssd_scan(const SsdScanInputs& inputs, const SsdScanOptions& options = {},
                                  const Context& context = {});

/// The `Plan` of `ssd_scan`. Its dtype and shape are those of `y`.
SEGBIN_API Plan plan_ssd_scan(const SsdScanInputs& inputs, const SsdScanOptions& options = {},
                              const Context& context = {});

/// Where to write each input's gradient. A new array is allocated for any that is left out. The
/// views follow the rules of `SsdScanOptions`.
struct SsdScanGradientViews {
  std::optional<MutableTensorView> x = std::nullopt;
  std::optional<MutableTensorView> dt = std::nullopt;
  std::optional<MutableTensorView> A = std::nullopt;
  std::optional<MutableTensorView> B = std::nullopt;
  std::optional<MutableTensorView> C = std::nullopt;
  std::optional<MutableTensorView> D = std::nullopt;
  std::optional<MutableTensorView> initial_state = std::nullopt;
};

/// The optional arguments of `ssd_scan_backward`.
struct SsdScanBackwardOptions {
  /// The gradient of the final state; zeros if left out.
  std::optional<TensorView> grad_final_state = std::nullopt;
  /// Where to write the gradients.
  SsdScanGradientViews out = {};
};

/// A gradient for each float input that was given, with that input's shape and dtype.
struct SsdScanGradients {
  Tensor x;
  Tensor dt;
  Tensor A;
  Tensor B;
  Tensor C;
  std::optional<Tensor> D;
  std::optional<Tensor> initial_state;
};

/// The gradients of `ssd_scan`, from its inputs and the gradient `grad` of `y`. It recomputes the
/// states, so it needs nothing from the forward call.
SEGBIN_API SsdScanGradients ssd_scan_backward(const TensorView& grad, const SsdScanInputs& inputs,
                                              const SsdScanBackwardOptions& options = {},
                                              const Context& context = {});

/// The `Plan` of `ssd_scan_backward`. Its dtype and shape are those of the gradient of `x`.
SEGBIN_API Plan plan_ssd_scan_backward(const TensorView& grad, const SsdScanInputs& inputs,
                                       const SsdScanBackwardOptions& options = {},
                                       const Context& context = {});

}  // namespace segbin
