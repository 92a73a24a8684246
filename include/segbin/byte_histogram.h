#pragma once

#include <optional>

#include "segbin/execution.h"
#include "segbin/export.h"
#include "segbin/tensor.h"

namespace segbin {

struct ByteHistogramOptions {
  /// Bool or uint8, of `data`'s shape. Bytes where it is zero are not counted.
  std::optional<TensorView> mask = std::nullopt;
  /// Receives the result. It may be strided, and may overlap neither an input nor itself.
  std::optional<MutableTensorView> out = std::nullopt;
  /// Continue from the values in `out`.
  bool accumulate = false;
};

/// Counts a whole uint8 array of any shape into 256 int64 counters.
///
///     const std::string_view text = "hello";
///     segbin::byte_histogram(text).to_vector<std::int64_t>()['l'];  // 2
SEGBIN_API Tensor byte_histogram(const TensorView& data, const ByteHistogramOptions& options = {},
                                 const Context& context = {});

SEGBIN_API Plan plan_byte_histogram(const TensorView& data,
                                    const ByteHistogramOptions& options = {},
                                    const Context& context = {});

}  // namespace segbin
