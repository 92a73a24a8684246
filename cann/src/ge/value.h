#pragma once

#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <optional>
#include <string>

#include "graph/tensor.h"
#include "segbin/tensor.h"

namespace ge::detail {

/// Where a value's elements come from. Identity passes this on.
enum class Origin { kComputed, kFed, kConstant };

/// What is known of a node's output. In a run that is everything; `BuildGraph` may lack the
/// elements, and also the shape.
struct Value {
  DataType type = DT_UNDEFINED;
  std::optional<segbin::Dims> shape = std::nullopt;
  /// Holds exactly the bytes that `type` and `shape` need.
  std::optional<Tensor> elements = std::nullopt;
  Origin origin = Origin::kComputed;
};

// In these functions, `what` names the tensor in a message.

/// Checks a description, whose shape may be unknown.
Value describe(const TensorDesc& desc, const std::string& what);

/// Checks a tensor, and refers to its elements.
Value refer_to(const Tensor& tensor, const std::string& what);

/// Fails unless the value has one of these types.
void require_type(const Value& value, std::initializer_list<DataType> types,
                  const std::string& what);

/// Reads an int32 or int64 scalar, or a 1-D tensor of one such number, if its elements are known.
std::optional<std::int64_t> read_integer(const Value& value, const std::string& what);

/// The elements, or null if they are not known.
const void* data_of(const Value& value);

/// Reads an element of memory that need not be aligned.
template <typename T>
T load(const void* data, std::int64_t index = 0) {
  T value;
  std::memcpy(&value, static_cast<const char*>(data) + index * sizeof value, sizeof value);
  return value;
}

/// A view for segbin. An unknown shape stands as `{0}`.
segbin::TensorView view_of(const Value& value);

/// Hands the memory of a dense result to a `Tensor` of this type and shape, without a copy.
Tensor adopt(const segbin::Tensor& result, DataType type, const segbin::Dims& shape);

}  // namespace ge::detail
