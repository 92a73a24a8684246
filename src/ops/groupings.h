// From the plain arrays of a `Segments` or a `Graph` to what back ends read.
#pragma once

#include <string_view>

#include "core/fail.h"
#include "core/groups.h"
#include "ops/call.h"
#include "segbin/execution.h"
#include "segbin/graph.h"
#include "segbin/tensor.h"

namespace segbin::ops {

inline const std::uint32_t* numbers_of(const TensorView& view) {
  // A null `order` means that there is none, so an empty array needs a pointer that is not null.
  static constexpr std::uint32_t kNone = 0;
  return view.size() > 0 ? static_cast<const std::uint32_t*>(view.data()) : &kNone;
}

/// `order` may be null.
inline core::Groups groups_of(const TensorView& offsets, const TensorView* order) {
  return {order != nullptr ? numbers_of(*order) : nullptr, numbers_of(offsets), offsets.size() - 1};
}

/// A graph whose edges are in order already has an empty `order`.
inline core::Edges edges_of(const Graph::Grouping& grouping) {
  const bool has_order = grouping.order.size() == grouping.neighbours.size();
  return {groups_of(grouping.offsets, has_order ? &grouping.order : nullptr),
          numbers_of(grouping.neighbours)};
}

/// Checks that `view` is a dense int32 array, with fewer than 2^31 elements.
void require_numbers(std::string_view op, std::string_view name, const TensorView& view,
                     Kernels kernels = Kernels::kCpuOnly);

void require_shape_of_offsets(std::string_view op, const TensorView& offsets);

/// Checks that the dense int32 `offsets` do not decrease, and end at `most` or before. With
/// `is_from_0`, they must start at 0.
void require_offsets(std::string_view op, const TensorView& offsets, std::int64_t most,
                     bool is_from_0);

/// Checks that each of `numbers` is in `[0, end)`.
void require_below(std::string_view op, std::string_view name, const TensorView& numbers,
                   std::int64_t end, const Context& context);

/// Returns `make()`. If that fails to allocate, it reports a grouping of this many `ids`.
template <typename Make>
auto allocate_grouping(std::string_view op, std::int64_t ids, const Make& make) {
  try {
    return make();
  } catch (const std::exception&) {  // A tensor's `Error`, or a pointer's `std::bad_alloc`.
    core::fail(ErrorCode::kOutOfMemory, op, "cannot allocate the grouping of ", ids, " ids");
  }
}

inline std::uint32_t* writable_numbers(const Tensor& tensor) {
  return static_cast<std::uint32_t*>(tensor.data());
}

}  // namespace segbin::ops
