// Makes and checks tensors for the graph-mode examples.
#pragma once

#include <cstdint>
#include <cstdio>
#include <vector>

#include "graph/tensor.h"

template <typename T>
ge::Tensor make_tensor(ge::DataType type, const std::vector<std::int64_t>& shape,
                       const std::vector<T>& values) {
  return ge::Tensor(ge::TensorDesc(ge::Shape(shape), ge::FORMAT_ND, type),
                    reinterpret_cast<const std::uint8_t*>(values.data()),
                    values.size() * sizeof(T));
}

/// Prints a float tensor, and says whether it has this shape and these values.
inline bool check(const char* label, const ge::Tensor& tensor,
                  const std::vector<std::int64_t>& shape, const std::vector<float>& expected) {
  const auto* first = reinterpret_cast<const float*>(tensor.GetData());
  const std::vector<float> values(first, first + tensor.GetSize() / sizeof(float));
  const ge::TensorDesc desc = tensor.GetTensorDesc();
  const bool right = desc.GetDataType() == ge::DT_FLOAT && desc.GetShape().GetDims() == shape &&
                     values == expected;
  std::printf("%s:", label);
  for (const float value : values) std::printf(" %g", value);
  std::puts(right ? " (right)" : " (WRONG)");
  return right;
}
