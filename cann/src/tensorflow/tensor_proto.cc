#include "tensorflow/tensor_proto.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <span>
#include <vector>

#include "ge/data_types.h"
#include "ge/failure.h"
#include "ge/value.h"
#include "tensorflow/wire.h"

namespace ge::detail::tensorflow {
namespace {

static_assert(std::endian::native == std::endian::little,
              "Elements are copied in the file's byte order.");

// Field numbers, by message.
constexpr Tag kShapeDim = 2, kShapeUnknownRank = 3;
constexpr Tag kDimSize = 1;
constexpr Tag kTensorType = 1, kTensorShape = 2, kTensorContent = 4;

/// How a TensorProto lists the values of a type.
struct Encoding {
  std::int64_t tensorflow_type;
  DataType type;
  Tag list;
  WireType wire_type;
};

constexpr Encoding kEncodings[] = {
    {1, DT_FLOAT, 5, WireType::fixed32},     {2, DT_DOUBLE, 6, WireType::fixed64},
    {3, DT_INT32, 7, WireType::varint},      {4, DT_UINT8, 7, WireType::varint},
    {5, DT_INT16, 7, WireType::varint},      {6, DT_INT8, 7, WireType::varint},
    {8, DT_COMPLEX64, 9, WireType::fixed32}, {9, DT_INT64, 10, WireType::varint},
    {10, DT_BOOL, 11, WireType::varint},     {14, DT_BF16, 13, WireType::varint},
    {17, DT_UINT16, 7, WireType::varint},    {18, DT_COMPLEX128, 12, WireType::fixed64},
    {19, DT_FLOAT16, 13, WireType::varint},  {22, DT_UINT32, 16, WireType::varint},
    {23, DT_UINT64, 17, WireType::varint},
};

const Encoding& encoding_of(std::int64_t tensorflow_type) {
  const auto* found = std::ranges::find(kEncodings, tensorflow_type, &Encoding::tensorflow_type);
  if (found == std::end(kEncodings)) {
    fail("TensorFlow's data type ", tensorflow_type, " is not supported; numbers and bools are");
  }
  return *found;
}

struct Header {
  const Encoding& encoding;
  segbin::Dims shape;
  std::int64_t bytes;
  std::string_view content;
};

Header read_header(std::string_view message) {
  if (message.empty()) fail("it has no value");
  const Encoding& encoding = encoding_of(integer_field(message, kTensorType));
  const Shape shape = read_shape(bytes_field(message, kTensorShape));
  Header header{encoding, shape.GetDims(), 0, bytes_field(message, kTensorContent)};
  if (shape.GetShapeSize() < 0 ||
      __builtin_mul_overflow(shape.GetShapeSize(), GetSizeByDataType(encoding.type),
                             &header.bytes)) {
    fail("its shape ", segbin::to_string(header.shape), " is unknown or too large");
  }
  if (!header.content.empty() && std::ssize(header.content) != header.bytes) {
    fail("it holds ", header.content.size(), " bytes, which is not ", name_of(encoding.type),
         " of shape ", segbin::to_string(header.shape));
  }
  return header;
}

/// Calls `take` with the bits of each number in a repeated field, whether it is packed or not.
template <typename Take>
void for_each_number(std::string_view message, const Encoding& encoding, const Take& take) {
  for (Reader field = fields_of(message); field.next(encoding.list);) {
    const bool packed = field.has_wire_type(WireType::length_delimited);
    if (!packed) require_wire_type(field, encoding.wire_type);
    const auto take_all = [&](const auto& numbers) {
      for (const auto number : numbers) take(number);
    };
    switch (encoding.wire_type) {
      case WireType::fixed32:
        packed ? take_all(field.get_packed_fixed32()) : take(field.get_fixed32());
        break;
      case WireType::fixed64:
        packed ? take_all(field.get_packed_fixed64()) : take(field.get_fixed64());
        break;
      default:
        packed ? take_all(field.get_packed_uint64()) : take(field.get_uint64());
    }
  }
}

/// Fills `out` as TensorFlow does: a long list is cut, a short one repeats its last element, and
/// an empty one gives zeros.
void expand_list(std::string_view message, const Encoding& encoding, std::span<std::uint8_t> out) {
  const auto element_size = static_cast<std::size_t>(GetSizeByDataType(encoding.type));
  const bool is_complex = encoding.type == DT_COMPLEX64 || encoding.type == DT_COMPLEX128;
  const std::size_t number_size = is_complex ? element_size / 2 : element_size;

  std::size_t filled = 0;
  for_each_number(message, encoding, [&](std::uint64_t bits) {
    if (filled == out.size()) return;
    if (encoding.type == DT_BOOL) bits = bits != 0;
    std::memcpy(&out[filled], &bits, number_size);
    filled += number_size;
  });
  if (filled % element_size != 0) fail("its last complex number has no imaginary part");
  if (filled == 0) {
    std::ranges::fill(out, 0);
    return;
  }
  // Each copy doubles the run of repeated elements.
  const std::size_t last = filled - element_size;
  while (filled < out.size()) {
    const std::size_t count = std::min(filled - last, out.size() - filled);
    std::memcpy(&out[filled], &out[last], count);
    filled += count;
  }
}

}  // namespace

DataType to_data_type(std::int64_t tensorflow_type) { return encoding_of(tensorflow_type).type; }

Shape read_shape(std::string_view message) {
  if (integer_field(message, kShapeUnknownRank) != 0) return Shape{UNKNOWN_DIM_NUM};
  std::vector<std::int64_t> dims;
  for (Reader field = fields_of(message); field.next(kShapeDim);) {
    if (dims.size() == segbin::kMaxRank) fail("its rank is over the limit of ", segbin::kMaxRank);
    dims.push_back(integer_field(read_bytes(field), kDimSize));
    if (dims.back() < UNKNOWN_DIM) fail("its shape has the size ", dims.back());
  }
  return Shape(dims);
}

std::int64_t expanded_size(std::string_view message) {
  const Header header = read_header(message);
  return header.content.empty() ? header.bytes : 0;
}

Tensor read_tensor(std::string_view message) {
  const Header header = read_header(message);
  const segbin::Tensor bytes(segbin::DType::kUInt8, {header.bytes});
  const std::span<std::uint8_t> out = bytes.values<std::uint8_t>();
  if (header.content.empty()) {
    expand_list(message, header.encoding, out);
  } else {
    std::memcpy(out.data(), header.content.data(), out.size());
  }
  return adopt(bytes, header.encoding.type, header.shape);
}

}  // namespace ge::detail::tensorflow
