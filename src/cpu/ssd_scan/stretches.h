// Cuts a chunk of tokens wherever `seq_idx` changes. No product then spans two documents, so not
// even a NaN passes between them, and the products with a state that restarts are left out.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "core/arithmetic.h"
#include "cpu/ssd_scan/decay.h"
#include "segbin/tensor.h"

namespace segbin::cpu::ssd {

/// The tokens of one document in one chunk.
struct Stretch {
  core::Range tokens;
  /// Whether it continues from the state before the chunk, rather than from zero.
  bool takes_state = true;
  /// Whether the state after it is needed: by the next chunk, or as the final state.
  bool gives_state = true;
};

/// The stretches of one chunk, in order. There is at least one.
class Stretches {
 public:
  Stretches(const std::optional<TensorView>& seq_idx, std::int64_t batch, core::Range chunk);

  const Stretch* begin() const { return stretches_.data(); }
  const Stretch* end() const { return begin() + size_; }
  const Stretch& back() const { return stretches_[size_ - 1]; }

 private:
  std::array<Stretch, kChunk> stretches_;
  std::size_t size_ = 1;
};

}  // namespace segbin::cpu::ssd
