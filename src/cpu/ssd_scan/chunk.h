// What the forward and the backward scan share: the division into tasks, and a chunk of tokens.
//
// Over a chunk, the recurrence becomes three matrix products:
//
//     y     = from_start * (C @ state) + mixing @ x
//     state = whole * state + transpose(B) @ (into_state * x)
//
// That is two multiply-adds for each token and element of the state, where the recurrence has
// three.
#pragma once

#include <cstdint>
#include <optional>

#include "core/arithmetic.h"
#include "core/parallel.h"
#include "cpu/ssd_scan/decay.h"
#include "cpu/ssd_scan/matrix.h"
#include "cpu/ssd_scan/stretches.h"
#include "segbin/ssd_scan.h"

namespace segbin::cpu::ssd {

/// Some heads of one group and one sequence. They are scanned together, as they share `B` and `C`.
struct HeadBlock {
  std::int64_t batch;
  std::int64_t group;
  core::Range heads;
};

struct Sizes {
  explicit Sizes(const SsdScanInputs& inputs);

  /// Block `index`, when each group of each sequence is cut into `blocks_per_group`.
  HeadBlock block(std::int64_t index, std::int64_t blocks_per_group) const;

  /// The threads worth using for `products` matrix products over every token and state.
  core::Threads threads(const Context& context, int products) const;

  std::int64_t batches;
  std::int64_t tokens;
  std::int64_t heads;
  std::int64_t channels;  ///< P
  std::int64_t groups;
  std::int64_t state_size;  ///< N
  std::int64_t heads_per_group;
};

/// One worker's copy of the inputs of a chunk, or of a stretch of one. States are N by P, so that
/// vectors run along a head.
class Chunk {
 public:
  Chunk(const SsdScanInputs& inputs, const Sizes& sizes, Arena& arena);

  /// Moves to `next` and loads `B`.
  void load_group(const HeadBlock& block, const Stretch& next);
  /// Loads `C`, and computes `B_transposed` and `scores`.
  void score();
  /// Loads `x` and computes `decay`.
  void load_head(std::int64_t head);
  /// Computes `between` and `mixing`.
  void mix();

  /// Queues a prefetch of the head's tokens of `tensor` that lie `chunks` later, if there are any.
  void prefetch(const TensorView& tensor, std::int64_t chunks);

  /// Advances the head's state over the stretch, which must have `gives_state`. `after` may be
  /// `before`.
  void advance(const Matrix& before, const Matrix& after);

  /// As `advance`, for a chunk of one token, directly on the caller's states. It also sets
  /// `product` to `C @ before`.
  void step(const TensorView& before, const MutableTensorView& after, const Matrix& product);

  // The chunk's tokens of the head, in a tensor shaped like `x`.
  void read(const TensorView& tensor, const Matrix& to) const;
  void write(const Matrix& from, const MutableTensorView& tensor) const;

  /// Gives zeros if there are no `states`.
  void read_state(const std::optional<TensorView>& states, std::int64_t batch, std::int64_t head,
                  const Matrix& to) const;
  void write_state(const Matrix& from, const MutableTensorView& states, std::int64_t batch,
                   std::int64_t head) const;

  /// The buffer through which `Slice` transposes.
  float* spare() const { return spare_; }

  Stretch stretch;
  Matrix B;
  Matrix C;
  Matrix B_transposed;
  Matrix scores;  ///< `C @ transpose(B)`.
  Matrix x;
  Matrix between;
  Matrix mixing;
  Decay decay;
  float A = 0;
  Prefetcher prefetcher;

 private:
  const SsdScanInputs& inputs_;
  Matrix weighted_x_;
  float* spare_;
  HeadBlock block_{};
  std::int64_t head_ = 0;
};

}  // namespace segbin::cpu::ssd
