#include "cpu/ssd_scan/stretches.h"

#include <algorithm>

#include "core/elements.h"

namespace segbin::cpu::ssd {

Stretches::Stretches(const std::optional<TensorView>& seq_idx, std::int64_t batch,
                     core::Range chunk) {
  stretches_[0].tokens = chunk;
  if (!seq_idx) return;

  // The chunk's values, and a neighbour on each side that has one.
  const std::int64_t tokens = seq_idx->shape()[1];
  const std::int64_t first = std::max<std::int64_t>(chunk.first - 1, 0);
  const std::int64_t end = std::min(chunk.end() + 1, tokens);
  std::array<std::int64_t, kChunk + 2> values;
  core::Elements(*seq_idx).read({batch * tokens + first, end - first}, values.data());
  const auto restarts_at = [&](std::int64_t token) {
    return token > first && token < end && values[token - first] != values[token - first - 1];
  };

  stretches_[0].takes_state = !restarts_at(chunk.first);
  for (std::int64_t token = chunk.first + 1; token < chunk.end(); ++token) {
    if (!restarts_at(token)) continue;
    Stretch& previous = stretches_[size_ - 1];
    previous.tokens.size = token - previous.tokens.first;
    previous.gives_state = false;
    stretches_[size_++] = {.tokens = {token, chunk.end() - token}, .takes_state = false};
  }
  stretches_[size_ - 1].gives_state = !restarts_at(chunk.end());
}

}  // namespace segbin::cpu::ssd
