// TensorFlow's data types, shapes and tensors, in graph mode's terms.
#pragma once

#include <cstdint>
#include <string_view>

#include "graph/tensor.h"

namespace ge::detail::tensorflow {

/// Fails for a type that is not supported.
DataType to_data_type(std::int64_t tensorflow_type);

/// Reads a TensorShapeProto, in which sizes or the rank may be unknown.
Shape read_shape(std::string_view message);

/// The bytes that `read_tensor` allocates for a TensorProto that lists values, and 0 for one that
/// holds its raw bytes. A list may stand for any number of elements, as its last value repeats.
std::int64_t expanded_size(std::string_view message);

/// Reads a TensorProto.
Tensor read_tensor(std::string_view message);

}  // namespace ge::detail::tensorflow
