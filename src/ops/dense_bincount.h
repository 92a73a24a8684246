#pragma once

#include <cstdint>
#include <optional>

#include "core/keys.h"

namespace segbin::ops {

/// The input of `dense_bincount`, or of a piece of it, after CANN's checks.
struct DenseInput {
  DenseInput(const TensorView& input, std::int64_t size,
             const std::optional<TensorView>& given_weights, bool is_binary);

  core::Keys keys{};
  const TensorView* weights = nullptr;  // Null unless they are to be read.
};

}  // namespace segbin::ops
