// How one head's state decays over one chunk of tokens. Every factor is the exponential of a sum
// from its own start, as in exp_segsum: differences of prefix sums would cancel.
#pragma once

#include <array>
#include <cstdint>

#include "cpu/ssd_scan/matrix.h"

namespace segbin::cpu::ssd {

/// The tokens of a chunk.
inline constexpr std::int64_t kChunk = 32;

using PerToken = std::array<float, kChunk>;

struct Decay {
  /// Derives the rest from the first `length` values of `dt`.
  void compute(float A);

  /// Over the whole chunk.
  const float& whole() const { return from_start[length - 1]; }

  std::int64_t length = 0;
  PerToken dt{};
  PerToken exponents{};   ///< `dt * A`.
  PerToken from_start{};  ///< From before the chunk to each token.
  PerToken to_end{};      ///< From each token to the chunk's last.
  PerToken into_state{};  ///< `dt * to_end`: each token's weight in the state after the chunk.
};

// The matrices below have an entry for each pair of tokens, of which only `j <= i` has a meaning.

/// `between[i][j]` is the decay from token `j` to token `i`, and `mixing[i][j]`, the weight of
/// `x[j]` in `y[i]`, is `scores[i][j] * between[i][j] * dt[j]`, plus `D` on the diagonal.
void mix(const Decay& decay, const Matrix& scores, float D, const Matrix& between,
         const Matrix& mixing);

struct DecayGradients {
  PerToken dt{};  ///< With `exponents` held constant.
  PerToken exponents{};
};

/// The gradients of `mix`. The gradient of `scores` is added to `grad_scores`.
DecayGradients mix_backward(const Matrix& grad_mixing, const Decay& decay, const Matrix& scores,
                            const Matrix& between, const Matrix& grad_scores);

}  // namespace segbin::cpu::ssd
