#include "aclnn/operand.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>

#include "aclnn/call.h"
#include "common/wording.h"

namespace segbin::acl {
namespace {

constexpr std::uintptr_t kRebindAlignment = 32;

std::optional<DType> to_dtype(aclDataType dtype) {
  switch (dtype) {
    // clang-format off
    case ACL_BOOL: return DType::kBool;
    case ACL_INT8: return DType::kInt8;
    case ACL_UINT8: return DType::kUInt8;
    case ACL_INT16: return DType::kInt16;
    case ACL_UINT16: return DType::kUInt16;
    case ACL_INT32: return DType::kInt32;
    case ACL_UINT32: return DType::kUInt32;
    case ACL_INT64: return DType::kInt64;
    case ACL_UINT64: return DType::kUInt64;
    case ACL_FLOAT16: return DType::kFloat16;
    case ACL_BF16: return DType::kBFloat16;
    case ACL_FLOAT: return DType::kFloat32;
    case ACL_DOUBLE: return DType::kFloat64;
    default: return std::nullopt;
      // clang-format on
  }
}

// These only name the axes of an ordinary strided tensor, as PyTorch does for ranks 3 to 5.
constexpr std::initializer_list<aclFormat> kPlainFormats = {
    ACL_FORMAT_ND,   ACL_FORMAT_NC,   ACL_FORMAT_NCL,   ACL_FORMAT_NCHW,
    ACL_FORMAT_NHWC, ACL_FORMAT_HWCN, ACL_FORMAT_NCDHW, ACL_FORMAT_NDHWC};

template <typename T>
bool contains(std::initializer_list<T> choices, T value) {
  return std::find(choices.begin(), choices.end(), value) != choices.end();
}

DType checked_dtype(aclDataType given, const char* name, std::initializer_list<DType> allowed) {
  const std::optional<DType> dtype = to_dtype(given);
  if (dtype && contains(allowed, *dtype)) return *dtype;
  refuse_argument(
      name, "must be " + cann::one_of(allowed, name_of) + ", but is " +
                (dtype ? std::string(name_of(*dtype)) : "aclDataType " + std::to_string(given)));
}

}  // namespace

Operand::Operand(const aclTensor* tensor, const char* name, std::initializer_list<DType> dtypes,
                 std::initializer_list<int> ranks)
    : name_(name),
      descriptor_(describe(tensor, name)),
      dtype_(checked_dtype(descriptor_.layout.dtype, name, dtypes)) {
  const Layout& layout = descriptor_.layout;
  if (!contains(ranks, layout.shape.size())) {
    const auto spell = [](int rank) { return std::to_string(rank); };
    refuse_argument(name, "must have rank " + cann::one_of(ranks, spell) + ", but has shape " +
                              to_string(layout.shape));
  }
  if (!contains(kPlainFormats, layout.format)) {
    refuse_argument(name, "must have a plain format such as ACL_FORMAT_ND, but has aclFormat " +
                              std::to_string(layout.format));
  }
  if (!descriptor_.fits_storage()) {
    refuse_argument(name, "reaches element " + std::to_string(layout.offset + layout.span() - 1) +
                              " of a storage of shape " + to_string(descriptor_.storage_shape));
  }
}

std::byte* Operand::first_element() const noexcept {
  if (!descriptor_.storage) return nullptr;
  return static_cast<std::byte*>(descriptor_.storage) + descriptor_.layout.offset * size_of(dtype_);
}

MutableTensorView Operand::view() const {
  return {first_element(), dtype_, descriptor_.layout.shape, descriptor_.layout.strides};
}

std::span<std::byte> Operand::bytes() const {
  const auto size = static_cast<std::size_t>(descriptor_.layout.span() * size_of(dtype_));
  if (size > 0 && !descriptor_.storage) {
    throw Failure(ACLNN_ERR_PARAM_NULLPTR, std::string("the data of ") + name_ + " is null");
  }
  return {first_element(), size};
}

Pin Operand::pin() const {
  const std::size_t size = bytes().size();
  if (size == 0) return nullptr;
  // From the start of the storage, since a wrong offset can put the first element in no block.
  const auto skipped = static_cast<std::size_t>(descriptor_.layout.offset * size_of(dtype_));
  return pin_range(descriptor_.storage, skipped + size, name_);
}

void Operand::rebind(const aclTensor* tensor, void* storage) {
  if (describe(tensor, "tensor").layout != descriptor_.layout) {
    refuse_argument("tensor", std::string("must describe the same view as ") + name_ +
                                  " did when the executor was made");
  }
  if (descriptor_.layout.span() > 0) require_argument(storage, "addr");
  if (reinterpret_cast<std::uintptr_t>(storage) % kRebindAlignment != 0) {
    refuse_argument("addr", "must be a multiple of " + std::to_string(kRebindAlignment));
  }
  descriptor_.storage = storage;
}

}  // namespace segbin::acl
