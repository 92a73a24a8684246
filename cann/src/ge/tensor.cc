#include "graph/tensor.h"

#include <algorithm>

#include "ge/failure.h"
#include "segbin/tensor.h"

namespace ge {

using detail::fail;
using detail::guard;

graphStatus Shape::SetDim(std::size_t axis, std::int64_t size) {
  return guard("SetDim", [&] {
    if (axis >= dims_.size()) fail("a shape of rank ", dims_.size(), " has no axis ", axis);
    dims_[axis] = size;
  });
}

std::int64_t Shape::GetShapeSize() const {
  if (std::ranges::any_of(dims_, [](std::int64_t size) { return size < 0; })) return -1;
  if (std::ranges::count(dims_, 0) > 0) return 0;
  std::int64_t product = 1;
  for (const std::int64_t size : dims_) {
    if (__builtin_mul_overflow(product, size, &product)) return -1;
  }
  return product;
}

struct Tensor::State {
  TensorDesc desc;
  std::shared_ptr<std::uint8_t> data;
  std::size_t size = 0;
};

Tensor::Tensor() : state_(std::make_shared<State>()) {}

Tensor::Tensor(const TensorDesc& desc) : Tensor() { state_->desc = desc; }

Tensor::Tensor(const TensorDesc& desc, const std::uint8_t* data, std::size_t size) : Tensor(desc) {
  SetData(data, size);
}

Tensor::Tensor(const TensorDesc& desc, const std::vector<std::uint8_t>& data)
    : Tensor(desc, data.data(), data.size()) {}

TensorDesc Tensor::GetTensorDesc() const { return state_->desc; }

graphStatus Tensor::SetTensorDesc(const TensorDesc& desc) {
  return guard("SetTensorDesc", [&] { state_->desc = desc; });
}

const std::uint8_t* Tensor::GetData() const { return state_->data.get(); }

std::uint8_t* Tensor::GetData() { return state_->data.get(); }

std::size_t Tensor::GetSize() const { return state_->size; }

graphStatus Tensor::SetData(const std::uint8_t* data, std::size_t size) {
  return guard("SetData", [&] {
    if (!data && size > 0) fail("data is null, but size is ", size);
    const auto copy = std::make_shared<segbin::Tensor>(segbin::DType::kUInt8, segbin::Dims{size});
    auto* const bytes = static_cast<std::uint8_t*>(copy->data());
    std::copy_n(data, size, bytes);
    state_->data = {copy, bytes};
    state_->size = size;
  });
}

graphStatus Tensor::SetData(const std::vector<std::uint8_t>& data) {
  return SetData(data.data(), data.size());
}

graphStatus Tensor::SetData(std::uint8_t* data, std::size_t size, const DeleteFunc& deleter) {
  return guard("SetData", [&] {
    if (!data && size > 0) fail("data is null, but size is ", size);
    if (!deleter) fail("the deleter is empty");
    state_->data.reset(data, deleter);
    state_->size = size;
  });
}

Tensor Tensor::Clone() const { return {state_->desc, GetData(), GetSize()}; }

}  // namespace ge
