#pragma once

#include <cstddef>
#include <initializer_list>
#include <span>

#include "acl/heap.h"
#include "aclnn/acl_meta.h"
#include "aclnn/descriptor.h"
#include "segbin/dtype.h"
#include "segbin/tensor.h"

namespace segbin::acl {

/// A tensor argument of an operator. It holds a copy of the descriptor, which may be destroyed.
class Operand {
 public:
  /// Throws unless the tensor is live, has one of the dtypes and one of the ranks that CANN allows
  /// here, is not in a blocked format and fits its storage. segbin checks all the rest.
  Operand(const aclTensor* tensor, const char* name, std::initializer_list<DType> dtypes,
          std::initializer_list<int> ranks);

  const char* name() const noexcept { return name_; }

  /// Its data is null while there is no storage.
  MutableTensorView view() const;

  /// The memory from the first element to the last. Throws if there is none but should be.
  std::span<std::byte> bytes() const;

  /// Keeps the storage's block allocated. Throws if it was freed, or if the view runs past its end.
  Pin pin() const;

  /// Throws unless `tensor` has this operand's layout and `storage` is aligned.
  void rebind(const aclTensor* tensor, void* storage);

 private:
  std::byte* first_element() const noexcept;

  const char* name_;
  Descriptor descriptor_;
  DType dtype_;
};

}  // namespace segbin::acl
