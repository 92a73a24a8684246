#pragma once

#include <cstdint>

#include "aclnn/acl_meta.h"
#include "segbin/dims.h"

namespace segbin::acl {

/// How a tensor lies in its storage. All counts are of elements, and none is negative.
struct Layout {
  aclDataType dtype;
  aclFormat format;
  Dims shape;
  Dims strides;
  std::int64_t offset;

  bool operator==(const Layout&) const = default;

  /// The distance from the view's first element to just past its last; 0 if it is empty.
  /// Throws if that overflows.
  std::int64_t span() const;
};

/// What an `aclTensor` stands for.
struct Descriptor {
  Layout layout;
  Dims storage_shape;
  void* storage;

  /// Whether the view ends within `storage_shape`, or there is none to go by.
  bool fits_storage() const;
};

/// Throws unless the tensor is live. `name` is the argument's, for the message.
Descriptor describe(const aclTensor* tensor, const char* name);

}  // namespace segbin::acl
