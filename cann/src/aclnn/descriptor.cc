#include "aclnn/descriptor.h"

#include <algorithm>
#include <memory>
#include <span>
#include <string>

#include "acl/handle_table.h"
#include "aclnn/call.h"

namespace segbin::acl {
namespace {

HandleTable<const Descriptor>& descriptors() {
  static auto* const table = new HandleTable<const Descriptor>(
      ACLNN_ERR_PARAM_NULLPTR, ACLNN_ERR_PARAM_INVALID, "was destroyed, or is not a tensor");
  return *table;
}

// `a * b + c`, for a count of elements whose bytes must be countable too.
std::int64_t checked_count(std::int64_t a, std::int64_t b, std::int64_t c = 0) {
  constexpr std::int64_t kMaxCount = INT64_MAX / sizeof(double);
  std::int64_t count = 0;
  if (__builtin_mul_overflow(a, b, &count) || __builtin_add_overflow(count, c, &count) ||
      count > kMaxCount) {
    refuse_argument("the tensor", "is too large to index in 64 bits");
  }
  return count;
}

Dims read_dims(const std::int64_t* values, std::uint64_t count, const char* name) {
  if (count > kMaxRank) {
    refuse_argument(name, "may have at most " + std::to_string(kMaxRank) + " axes, but has " +
                              std::to_string(count));
  }
  if (count > 0) require_argument(values, name);
  const Dims dims(std::span(values, count));
  if (std::any_of(dims.begin(), dims.end(), [](std::int64_t value) { return value < 0; })) {
    refuse_argument(name, "may not be negative, but is " + to_string(dims));
  }
  return dims;
}

Dims row_major_strides(const Dims& shape) {
  Dims strides = shape;
  std::int64_t stride = 1;
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    strides[axis] = stride;
    stride = checked_count(stride, shape[axis]);
  }
  return strides;
}

void export_dims(const Dims& dims, std::int64_t** values, std::uint64_t* count) {
  require_argument(values, "the pointer for the array");
  require_argument(count, "the pointer for the array's length");
  *values = new std::int64_t[dims.size()];
  std::copy(dims.begin(), dims.end(), *values);
  *count = dims.size();
}

}  // namespace

std::int64_t Layout::span() const {
  if (std::find(shape.begin(), shape.end(), 0) != shape.end()) return 0;
  std::int64_t total = 1;
  for (int axis = 0; axis < shape.size(); ++axis) {
    total = checked_count(shape[axis] - 1, strides[axis], total);
  }
  return total;
}

bool Descriptor::fits_storage() const {
  if (storage_shape.empty() || layout.span() == 0) return true;
  std::int64_t capacity = 1;
  for (const std::int64_t size : storage_shape) capacity = checked_count(capacity, size);
  return layout.offset + layout.span() <= capacity;
}

Descriptor describe(const aclTensor* tensor, const char* name) {
  return *descriptors().get(tensor, name);
}

}  // namespace segbin::acl

using namespace segbin::acl;

aclTensor* aclCreateTensor(const int64_t* viewDims, uint64_t viewDimsNum, aclDataType dataType,
                           const int64_t* stride, int64_t offset, aclFormat format,
                           const int64_t* storageDims, uint64_t storageDimsNum, void* tensorData) {
  void* handle = nullptr;
  aclnn_call(__func__, [&] {
    if (offset < 0) {
      refuse_argument("offset", "may not be negative, but is " + std::to_string(offset));
    }
    const segbin::Dims shape = read_dims(viewDims, viewDimsNum, "viewDims");
    const Layout layout{
        .dtype = dataType,
        .format = format,
        .shape = shape,
        .strides = stride ? read_dims(stride, viewDimsNum, "stride") : row_major_strides(shape),
        .offset = offset};
    checked_count(1, layout.span(), offset);
    handle = descriptors().add(std::make_shared<const Descriptor>(
        Descriptor{layout, read_dims(storageDims, storageDimsNum, "storageDims"), tensorData}));
  });
  return static_cast<aclTensor*>(handle);
}

aclnnStatus aclDestroyTensor(const aclTensor* tensor) {
  return aclnn_call(__func__, [&] { descriptors().remove(tensor, "tensor"); });
}

aclnnStatus aclGetViewShape(const aclTensor* tensor, int64_t** viewDims, uint64_t* viewDimsNum) {
  return aclnn_call(__func__, [&] {
    export_dims(describe(tensor, "tensor").layout.shape, viewDims, viewDimsNum);
  });
}

aclnnStatus aclGetViewStrides(const aclTensor* tensor, int64_t** strides, uint64_t* stridesNum) {
  return aclnn_call(__func__, [&] {
    export_dims(describe(tensor, "tensor").layout.strides, strides, stridesNum);
  });
}

aclnnStatus aclGetStorageShape(const aclTensor* tensor, int64_t** storageDims,
                               uint64_t* storageDimsNum) {
  return aclnn_call(__func__, [&] {
    export_dims(describe(tensor, "tensor").storage_shape, storageDims, storageDimsNum);
  });
}

aclnnStatus aclGetViewOffset(const aclTensor* tensor, int64_t* offset) {
  return aclnn_call(__func__, [&] {
    require_argument(offset, "offset");
    *offset = describe(tensor, "tensor").layout.offset;
  });
}

aclnnStatus aclGetDataType(const aclTensor* tensor, aclDataType* dataType) {
  return aclnn_call(__func__, [&] {
    require_argument(dataType, "dataType");
    *dataType = describe(tensor, "tensor").layout.dtype;
  });
}

aclnnStatus aclGetFormat(const aclTensor* tensor, aclFormat* format) {
  return aclnn_call(__func__, [&] {
    require_argument(format, "format");
    *format = describe(tensor, "tensor").layout.format;
  });
}
