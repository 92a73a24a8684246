// The gradients of one chunk: the products of chunk.h, differentiated.
#pragma once

#include <cstdint>

#include "cpu/ssd_scan/chunk.h"
#include "cpu/ssd_scan/decay.h"
#include "cpu/ssd_scan/matrix.h"

namespace segbin::cpu::ssd {

/// A head's share of the gradients of `A` and `D`, which are sums over every token.
struct HeadTotals {
  double A = 0;
  double D = 0;
};

class ChunkBackward {
 public:
  ChunkBackward(Chunk& chunk, const Sizes& sizes, Arena& arena);

  /// Call this after `Chunk::score`.
  void begin_group();

  /// Call this after `Chunk::mix`, with `grad_y` filled in. It computes `grad_x` and `grad_dt`,
  /// takes `grad_state` from after the chunk to before it, and adds to `totals`. `state` is the one
  /// before the chunk. It is read, and `grad_state` written, only if the stretch takes a state.
  /// `grad_state` is read only if it gives one.
  void add_head(const Matrix& state, const Matrix& grad_state, HeadTotals& totals);

  /// Writes the gradients of `B` and `C`, summed over the heads since `begin_group`. Each gets
  /// exactly one padded row for each token.
  void end_group(float* grad_B, float* grad_C) const;

  Matrix grad_y;
  Matrix grad_x;
  PerToken grad_dt{};

 private:
  void through_incoming_state(const Matrix& state, DecayGradients& grad) const;
  void through_outgoing_state(const Matrix& state, const Matrix& grad_state,
                              DecayGradients& grad) const;

  Chunk& chunk_;
  Matrix weighted_grad_y_;
  Matrix grad_mixing_;
  Matrix grad_scores_;
  Matrix group_sum_;
  float* channel_dots_;
  // These have a column for each token, which spares transposing the states.
  Matrix x_;
  Matrix grad_y_;
  Matrix C_;
  Matrix product_;
  Matrix grad_B_;
  Matrix grad_C_;
};

}  // namespace segbin::cpu::ssd
