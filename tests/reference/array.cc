#include "reference/array.h"

#include <algorithm>
#include <cassert>
#include <cmath>
#include <cstring>

namespace segbin::test {
namespace {

constexpr std::uint16_t kSignBit = 0x8000;

// Every magnitude of a 16-bit format, indexed by its bits. The last entry stands at infinity's
// bits and holds the power of two that would come next, which is what rounding compares with.
std::vector<double> list_magnitudes(int fraction_bits) {
  const int steps = 1 << fraction_bits;
  const int top_exponent = kSignBit / steps - 1;
  std::vector<double> magnitudes;
  for (int bits = 0; bits <= top_exponent * steps; ++bits) {
    const int exponent = bits / steps;
    const int significand = bits % steps + (exponent > 0 ? steps : 0);
    magnitudes.push_back(
        std::ldexp(significand, std::max(exponent, 1) - top_exponent / 2 - fraction_bits));
  }
  return magnitudes;
}

const std::vector<double>& magnitudes_of(DType dtype) {
  static const std::vector<double> float16 = list_magnitudes(10);
  static const std::vector<double> bfloat16 = list_magnitudes(7);
  return dtype == kFloat16 ? float16 : bfloat16;
}

bool is_signed(DType dtype) {
  return dtype == kInt8 || dtype == kInt16 || dtype == kInt32 || dtype == kInt64;
}

template <typename T>
T load(const std::byte* address) {
  T value;
  std::memcpy(&value, address, sizeof(T));
  return value;
}

template <typename T>
void store(std::byte* address, T value) {
  std::memcpy(address, &value, sizeof(T));
}

}  // namespace

bool is_float(DType dtype) { return std::ranges::count(kFloatTypes, dtype) > 0; }

Number lowest(DType dtype) { return is_signed(dtype) ? -highest(dtype) - 1 : 0; }

Number highest(DType dtype) {
  if (dtype == kBool) return 1;
  return std::ldexp(1.0L, 8 * static_cast<int>(size_of(dtype)) - is_signed(dtype)) - 1;
}

Number decode(DType dtype, std::uint16_t bits) {
  const std::vector<double>& magnitudes = magnitudes_of(dtype);
  const std::size_t index = bits % kSignBit;
  const std::size_t infinity = magnitudes.size() - 1;
  const Number magnitude = index < infinity ? magnitudes[index] : index == infinity ? kInf : kNaN;
  return bits >= kSignBit ? -magnitude : magnitude;
}

std::uint16_t encode(DType dtype, Number value) {
  if (std::isnan(value)) return kSignBit - 1;
  const std::vector<double>& magnitudes = magnitudes_of(dtype);
  const Number magnitude = std::abs(value);
  auto bits = std::lower_bound(magnitudes.begin() + 1, magnitudes.end() - 1, magnitude) -
              magnitudes.begin();
  const Number midpoint = (magnitudes[bits - 1] + magnitudes[bits]) / 2;
  if (magnitude < midpoint || (magnitude == midpoint && bits % 2 == 1)) --bits;
  return bits + (std::signbit(value) ? kSignBit : 0);
}

Array::Array(DType dtype, const Dims& shape, Number fill)
    : dtype_(dtype), shape_(shape), bytes_(element_count(shape) * size_of(dtype)) {
  if (fill == 0 && !std::signbit(fill)) return;
  for (std::int64_t i = 0, count = size(); i < count; ++i) set(i, fill);
}

Array Array::of(DType dtype, const std::vector<Number>& values) {
  Array array(dtype, {values.size()});
  for (std::int64_t i = 0; i < std::ssize(values); ++i) array.set(i, values[i]);
  return array;
}

Number Array::operator[](std::int64_t index) const {
  const std::byte* at = address(index);
  switch (dtype_) {
    case kBool:
      return load<std::uint8_t>(at) != 0;
    case kInt8:
      return load<std::int8_t>(at);
    case kInt16:
      return load<std::int16_t>(at);
    case kUInt16:
      return load<std::uint16_t>(at);
    case kInt32:
      return load<std::int32_t>(at);
    case kUInt32:
      return load<std::uint32_t>(at);
    case kInt64:
      return load<std::int64_t>(at);
    case kUInt64:
      return load<std::uint64_t>(at);
    case kFloat16:
    case kBFloat16:
      return decode(dtype_, load<std::uint16_t>(at));
    case kFloat32:
      return load<float>(at);
    case kFloat64:
      return load<double>(at);
    default:
      return load<std::uint8_t>(at);
  }
}

void Array::set(std::int64_t index, Number value) {
  std::byte* at = address(index);
  if (dtype_ == kFloat64) return store(at, static_cast<double>(value));
  if (dtype_ == kFloat32) return store(at, static_cast<float>(value));
  if (dtype_ == kFloat16 || dtype_ == kBFloat16) return store(at, encode(dtype_, value));
  const std::uint64_t bits =
      value < 0 ? -static_cast<std::uint64_t>(-value) : static_cast<std::uint64_t>(value);
  if (size_of(dtype_) == 1) return store<std::uint8_t>(at, bits);
  if (size_of(dtype_) == 2) return store<std::uint16_t>(at, bits);
  if (size_of(dtype_) == 4) return store<std::uint32_t>(at, bits);
  store(at, bits);
}

Array Array::with(std::int64_t index, Number value) const {
  Array copy = *this;
  copy.set(index, value);
  return copy;
}

Array Array::reshaped(const Dims& shape) const {
  assert(element_count(shape) == size());
  Array copy = *this;
  copy.shape_ = shape;
  return copy;
}

Array Array::converted(DType dtype) const {
  Array copy(dtype, shape_);
  for (std::int64_t i = 0; i < size(); ++i) copy.set(i, (*this)[i]);
  return copy;
}

Array Array::reinterpreted(DType dtype) const {
  assert(size_of(dtype) == size_of(dtype_));
  Array copy = *this;
  copy.dtype_ = dtype;
  return copy;
}

Array Array::rows(std::int64_t begin, std::int64_t end) const {
  const std::int64_t width = element_count(shape_, 1);
  Array part(dtype_, with_first(shape_, end - begin));
  std::copy(address(begin * width), address(end * width), part.address(0));
  return part;
}

Array every_value(DType dtype) {
  Array bits(kUInt16, {1 << 16});
  for (int i = 0; i < 1 << 16; ++i) bits.set(i, i);
  return bits.reinterpreted(dtype);
}

std::int64_t element_count(const Dims& shape, int first_axis) {
  std::int64_t count = 1;
  for (int axis = first_axis; axis < shape.size(); ++axis) count *= shape[axis];
  return count;
}

Dims with_first(Dims shape, std::int64_t size) {
  shape[0] = size;
  return shape;
}

Dims with_last(Dims shape, std::int64_t size) {
  shape[shape.size() - 1] = size;
  return shape;
}

}  // namespace segbin::test
