#include "cpu/ssd_scan/chunk_backward.h"

#include <algorithm>
#include <numeric>

namespace segbin::cpu::ssd {

ChunkBackward::ChunkBackward(Chunk& chunk, const Sizes& sizes, Arena& arena)
    : grad_y(arena.matrix(kChunk, sizes.channels)),
      grad_x(arena.matrix(kChunk, sizes.channels)),
      chunk_(chunk),
      weighted_grad_y_(arena.matrix(kChunk, sizes.channels)),
      grad_mixing_(arena.matrix(kChunk, kChunk)),
      grad_scores_(arena.matrix(kChunk, kChunk)),
      group_sum_(arena.matrix(kChunk, sizes.state_size)),
      channel_dots_(arena.array<float>(padded(sizes.channels))),
      x_(arena.matrix(sizes.channels, kChunk)),
      grad_y_(arena.matrix(sizes.channels, kChunk)),
      C_(arena.matrix(sizes.state_size, kChunk)),
      product_(arena.matrix(sizes.state_size, kChunk)),
      grad_B_(arena.matrix(sizes.state_size, kChunk)),
      grad_C_(arena.matrix(sizes.state_size, kChunk)) {}

void ChunkBackward::begin_group() {
  const std::int64_t length = chunk_.decay.length;
  for (Matrix* matrix :
       {&grad_y, &grad_x, &weighted_grad_y_, &grad_mixing_, &grad_scores_, &group_sum_}) {
    matrix->rows = length;
  }
  for (Matrix* matrix :
       {&grad_mixing_, &grad_scores_, &x_, &grad_y_, &C_, &product_, &grad_B_, &grad_C_}) {
    matrix->columns = length;
  }
  clear(grad_scores_);
  if (chunk_.stretch.gives_state) clear(grad_B_);
  if (!chunk_.stretch.takes_state) return;
  clear(grad_C_);
  transpose(chunk_.C, C_);
}

void ChunkBackward::add_head(const Matrix& state, const Matrix& grad_state, HeadTotals& totals) {
  const Decay& decay = chunk_.decay;
  const Stretch& stretch = chunk_.stretch;
  transpose(chunk_.x, x_);

  multiply(Form::kPlain, grad_y, x_, grad_mixing_);
  DecayGradients grad =
      mix_backward(grad_mixing_, decay, chunk_.scores, chunk_.between, grad_scores_);
  if (stretch.takes_state) through_incoming_state(state, grad);
  if (stretch.gives_state) through_outgoing_state(state, grad_state, grad);
  for (std::int64_t i = 0; i < decay.length; ++i) {
    grad_dt[i] = grad.dt[i] + grad.exponents[i] * chunk_.A;
    totals.A += static_cast<double>(grad.exponents[i]) * decay.dt[i];
    totals.D += grad_mixing_.row(i)[i];
  }

  Addend through_state;
  if (stretch.gives_state) {
    multiply(Form::kPlain, chunk_.B, grad_state, grad_x);
    through_state = rows_scaled(grad_x, decay.into_state.data());
  }
  multiply(Form::kLowerTransposed, chunk_.mixing, grad_y, grad_x, through_state);

  if (!stretch.takes_state) return;
  scale_rows(grad_y, decay.from_start.data(), weighted_grad_y_);
  const Addend kept = stretch.gives_state ? scaled(grad_state, decay.whole()) : Addend();
  multiply(Form::kTransposed, chunk_.C, weighted_grad_y_, grad_state, kept, &chunk_.prefetcher);
}

/// `y[i]` depends on the incoming state through the exponents of the tokens up to `i`.
void ChunkBackward::through_incoming_state(const Matrix& state, DecayGradients& grad) const {
  const Decay& decay = chunk_.decay;
  PerToken dots;
  transpose(grad_y, grad_y_);
  multiply(Form::kPlain, state, grad_y_, product_, {}, &chunk_.prefetcher);
  add_scaled_columns(product_, decay.from_start.data(), grad_C_);
  column_dots(product_, C_, dots.data());
  float later = 0;
  for (std::int64_t i = decay.length - 1; i >= 0; --i) {
    later += dots[i] * decay.from_start[i];
    grad.exponents[i] += later;
  }
}

/// The outgoing state depends on the incoming one through every exponent, and on `x[j]` through the
/// exponents after `j`.
void ChunkBackward::through_outgoing_state(const Matrix& state, const Matrix& grad_state,
                                           DecayGradients& grad) const {
  const Decay& decay = chunk_.decay;
  PerToken dots;
  multiply(Form::kPlain, grad_state, x_, product_, {}, &chunk_.prefetcher);
  add_scaled_columns(product_, decay.into_state.data(), grad_B_);
  column_dots(product_, chunk_.B_transposed, dots.data());
  float earlier = 0;
  if (chunk_.stretch.takes_state) {
    column_dots(state, grad_state, channel_dots_);
    earlier = decay.whole() * std::accumulate(channel_dots_, channel_dots_ + state.columns, 0.0F);
  }
  for (std::int64_t j = 0; j < decay.length; ++j) {
    grad.exponents[j] += earlier;
    grad.dt[j] += dots[j] * decay.to_end[j];
    earlier += dots[j] * decay.into_state[j];
  }
}

void ChunkBackward::end_group(float* grad_B, float* grad_C) const {
  // The kernels write whole tiles, which in the destination would overwrite the next stretch's
  // rows. So the product goes to `group_sum_` first.
  const auto give = [&](Form form, const Matrix& factor, const Matrix* through_state, float* to) {
    constexpr float kOne = 1;
    if (through_state != nullptr) transpose(*through_state, group_sum_);
    multiply(form, grad_scores_, factor, group_sum_,
             through_state != nullptr ? scaled(group_sum_, kOne) : Addend());
    std::copy(group_sum_.data, group_sum_.row(group_sum_.rows), to);
  };
  give(Form::kLowerTransposed, chunk_.C, chunk_.stretch.gives_state ? &grad_B_ : nullptr, grad_B);
  give(Form::kLower, chunk_.B, chunk_.stretch.takes_state ? &grad_C_ : nullptr, grad_C);
}

}  // namespace segbin::cpu::ssd
