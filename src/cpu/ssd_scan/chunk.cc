#include "cpu/ssd_scan/chunk.h"

#include <algorithm>

#include "cpu/ssd_scan/slices.h"

namespace segbin::cpu::ssd {

Sizes::Sizes(const SsdScanInputs& inputs)
    : batches(inputs.x.shape()[0]),
      tokens(inputs.x.shape()[1]),
      heads(inputs.x.shape()[2]),
      channels(inputs.x.shape()[3]),
      groups(inputs.B.shape()[2]),
      state_size(inputs.B.shape()[3]),
      heads_per_group(groups == 0 ? 0 : heads / groups) {}

HeadBlock Sizes::block(std::int64_t index, std::int64_t blocks_per_group) const {
  const std::int64_t group = index / blocks_per_group % groups;
  const core::Range group_heads{group * heads_per_group, heads_per_group};
  return {index / blocks_per_group / groups, group,
          group_heads.part(index % blocks_per_group, blocks_per_group)};
}

core::Threads Sizes::threads(const Context& context, int products) const {
  constexpr double kNanosecondsPerTerm = 0.015;
  const double terms = 1.0 * batches * heads * padded(tokens) * padded(channels) * state_size;
  return core::Threads(context).for_work(kNanosecondsPerTerm * products * terms);
}

Chunk::Chunk(const SsdScanInputs& inputs, const Sizes& sizes, Arena& arena)
    : B(arena.matrix(kChunk, sizes.state_size)),
      C(arena.matrix(kChunk, sizes.state_size)),
      B_transposed(arena.matrix(sizes.state_size, kChunk)),
      scores(arena.matrix(kChunk, kChunk)),
      x(arena.matrix(kChunk, sizes.channels)),
      between(arena.matrix(kChunk, kChunk)),
      mixing(arena.matrix(kChunk, kChunk)),
      inputs_(inputs),
      weighted_x_(arena.matrix(kChunk, sizes.channels)),
      spare_(
          arena.matrix(std::max(sizes.channels, kChunk), std::max(sizes.state_size, kChunk)).data) {
}

void Chunk::load_group(const HeadBlock& block, const Stretch& next) {
  block_ = block;
  stretch = next;
  const core::Range tokens = stretch.tokens;
  B.rows = C.rows = x.rows = weighted_x_.rows = B_transposed.columns = decay.length = tokens.size;
  for (Matrix* pairs : {&scores, &between, &mixing}) pairs->rows = pairs->columns = tokens.size;
  Slice::of_tokens(inputs_.B, block.batch, tokens, block.group).read(B, spare_);
}

void Chunk::score() {
  Slice::of_tokens(inputs_.C, block_.batch, stretch.tokens, block_.group).read(C, spare_);
  transpose(B, B_transposed);
  multiply(Form::kPlain, C, B_transposed, scores);
}

void Chunk::load_head(std::int64_t head) {
  head_ = head;
  prefetcher.clear();
  read(inputs_.x, x);
  Slice::of_head(inputs_.A, head).read(&A);
  Slice::of_tokens(inputs_.dt, block_.batch, stretch.tokens, head).read(decay.dt.data());
  decay.compute(A);
}

void Chunk::mix() {
  float D = 0;
  if (inputs_.D) Slice::of_head(*inputs_.D, head_).read(&D);
  ssd::mix(decay, scores, D, between, mixing);
}

void Chunk::prefetch(const TensorView& tensor, std::int64_t chunks) {
  const std::int64_t first = stretch.tokens.first + chunks * kChunk;
  const core::Range tokens{first, std::min(stretch.tokens.size, tensor.shape()[1] - first)};
  if (first < 0 || tokens.size <= 0) return;
  prefetcher.add(Slice::of_tokens(tensor, block_.batch, tokens, head_).runs());
}

void Chunk::advance(const Matrix& before, const Matrix& after) {
  scale_rows(x, decay.into_state.data(), weighted_x_);
  const Addend kept = stretch.takes_state ? scaled(before, decay.whole()) : Addend();
  multiply(Form::kTransposed, B, weighted_x_, after, kept, &prefetcher);
}

void Chunk::step(const TensorView& before, const MutableTensorView& after, const Matrix& product) {
  const auto state_in = [&](const TensorView& states) {
    return Slice::of_state(states, block_.batch, head_).transposed().in_place();
  };
  scale_rows(x, decay.into_state.data(), weighted_x_);
  ssd::step(state_in(before), C.data, product.data, weighted_x_.data, B.data, decay.whole(),
            state_in(after));
}

void Chunk::read(const TensorView& tensor, const Matrix& to) const {
  Slice::of_tokens(tensor, block_.batch, stretch.tokens, head_).read(to, spare_);
}

void Chunk::write(const Matrix& from, const MutableTensorView& tensor) const {
  Slice::of_tokens(tensor, block_.batch, stretch.tokens, head_).write(from, spare_);
}

void Chunk::read_state(const std::optional<TensorView>& states, std::int64_t batch,
                       std::int64_t head, const Matrix& to) const {
  if (states) {
    Slice::of_state(*states, batch, head).read(to, spare_);
  } else {
    clear(to);
  }
}

void Chunk::write_state(const Matrix& from, const MutableTensorView& states, std::int64_t batch,
                        std::int64_t head) const {
  Slice::of_state(states, batch, head).write(from, spare_);
}

}  // namespace segbin::cpu::ssd
