// Naming the id that a back end refused. Kernels only say that there is one, which is cheaper.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string_view>

#include "ops/call.h"

namespace segbin::ops {

/// The positions whose ids are not checked.
struct Unchecked {
  /// Those where this is zero.
  const TensorView* mask = nullptr;
  /// Those where the first input has this value.
  std::optional<std::int64_t> ignore = std::nullopt;
};

/// Ids must be in `[0, end)`.
struct Bound {
  std::int64_t end;
  /// Whether segbin worked out `end`. The error for a negative id then does not mention it.
  bool is_inferred = false;
};

/// Throws for the first position at which one of `inputs`, which have the same shape, is bad.
[[noreturn]] void report_bad_id(std::string_view op, std::initializer_list<Input> inputs,
                                Bound bound, const Context& context,
                                const Unchecked& unchecked = {});

}  // namespace segbin::ops
