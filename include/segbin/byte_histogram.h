#pragma once

#include <optional>

#include "segbin/execution.h"
#include "segbin/export.h"
#include "segbin/tensor.h"

namespace segbin {

/// The optional arguments of `byte_histogram`.
struct ByteHistogramOptions {
  /// Bool or uint8, of `data`'s shape. Bytes where it is zero are not counted.
  std::optional<TensorView> mask = std::nullopt;
  /// Where to write the result. It may be strided, but must not overlap an input or itself.
  std::optional<MutableTensorView> out = std::nullopt;
  /// Add to the values in `out`, instead of overwriting them.
  bool accumulate = false;
};

/// Counts how often each byte occurs in a uint8 array of any shape. The result is 256 int64 counts.
///
///     const std::string_view text = "hello";
///     segbin::byte_histogram(text).to_vector<std::int64_t>()['l'];  // 2
SEGBIN_API Tensor byte_histogram(const TensorView& data, const ByteHistogramOptions& options = {},
                                 const Context& context = {});

/// The `Plan` of `byte_histogram`.
SEGBIN_API Plan plan_byte_histogram(const TensorView& data,
                                    const ByteHistogramOptions& options = {},
                                    const Context& context = {});

}  // namespace segbin
