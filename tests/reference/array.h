// The tests' own arrays and number formats, which share no code with the library's.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

#include "segbin/dims.h"
#include "segbin/dtype.h"

namespace segbin::test {

using enum DType;

/// Holds every value of every dtype exactly, so that no test needs to be a template.
using Number = long double;
static_assert(std::numeric_limits<Number>::digits >= 64);

inline constexpr Number kInf = std::numeric_limits<Number>::infinity();
inline constexpr Number kNaN = std::numeric_limits<Number>::quiet_NaN();
inline constexpr std::int64_t kInt32Max = std::numeric_limits<std::int32_t>::max();
inline constexpr std::int64_t kInt64Max = std::numeric_limits<std::int64_t>::max();

inline constexpr DType kFloatTypes[] = {kFloat16, kBFloat16, kFloat32, kFloat64};
inline constexpr DType kDataTypes[] = {kFloat16, kBFloat16, kFloat32, kFloat64, kInt32, kInt64};
inline constexpr DType kAllNumberTypes[] = {kFloat16, kBFloat16, kFloat32, kFloat64, kBool,
                                            kInt8,    kUInt8,    kInt16,   kUInt16,  kInt32,
                                            kUInt32,  kInt64,    kUInt64};
inline constexpr DType kIdTypes[] = {kBool,  kInt8,   kUInt8, kInt16, kUInt16,
                                     kInt32, kUInt32, kInt64, kUInt64};

bool is_float(DType dtype);

/// The range of an integer dtype or bool.
Number lowest(DType dtype);
Number highest(DType dtype);

/// One operation as the library does it for a result of `dtype`: in float32 for narrower floats,
/// and wrapping at 64 bits for integers.
template <typename Operation>
Number computed_for(DType dtype, Number a, Operation operation, Number b) {
  if (dtype == kFloat64) return operation(static_cast<double>(a), static_cast<double>(b));
  if (is_float(dtype)) return operation(static_cast<float>(a), static_cast<float>(b));
  const auto bits = [](Number n) {
    return n < 0 ? -static_cast<std::uint64_t>(-n) : static_cast<std::uint64_t>(n);
  };
  return static_cast<std::int64_t>(operation(bits(a), bits(b)));
}

/// That of the type in which `computed_for` works.
inline Number epsilon(DType dtype) { return dtype == kFloat64 ? 0x1p-52L : 0x1p-23L; }

/// The value of a float16 or bfloat16 bit pattern.
Number decode(DType dtype, std::uint16_t bits);

/// The nearest float16 or bfloat16 bit pattern, and the even one of two that are as near.
std::uint16_t encode(DType dtype, Number value);

/// A dense row-major array that owns its elements. They are addressed by flat index.
class Array {
 public:
  Array(DType dtype, const Dims& shape, Number fill = 0);

  /// A 1-D array of `values`.
  static Array of(DType dtype, const std::vector<Number>& values);

  DType dtype() const { return dtype_; }
  const Dims& shape() const { return shape_; }
  std::int64_t size() const { return std::ssize(bytes_) / size_of(dtype_); }
  const std::vector<std::byte>& bytes() const { return bytes_; }
  const std::byte* address(std::int64_t index) const {
    return bytes_.data() + index * size_of(dtype_);
  }
  std::byte* address(std::int64_t index) { return bytes_.data() + index * size_of(dtype_); }

  Number operator[](std::int64_t index) const;

  /// Rounds once to a float dtype, and keeps the low bytes for any other.
  void set(std::int64_t index, Number value);

  /// A copy with one element changed.
  Array with(std::int64_t index, Number value) const;
  Array reshaped(const Dims& shape) const;
  /// The same values, each stored as by `set`.
  Array converted(DType dtype) const;
  /// The same bytes, read as another dtype of the same size.
  Array reinterpreted(DType dtype) const;
  /// Positions `begin` to `end` of the first axis.
  Array rows(std::int64_t begin, std::int64_t end) const;

  /// Compares bits, so NaN equals itself and the two zeros differ.
  friend bool operator==(const Array&, const Array&) = default;

 private:
  DType dtype_;
  Dims shape_;
  std::vector<std::byte> bytes_;
};

inline Array floats(const std::vector<Number>& values) { return Array::of(kFloat32, values); }
inline Array ints(const std::vector<Number>& values) { return Array::of(kInt32, values); }
inline Array longs(const std::vector<Number>& values) { return Array::of(kInt64, values); }

/// All 65,536 values of float16 or bfloat16, in the order of their bits.
Array every_value(DType dtype);

/// The product of the sizes from `first_axis` on.
std::int64_t element_count(const Dims& shape, int first_axis = 0);

/// `shape` with its first size replaced.
Dims with_first(Dims shape, std::int64_t size);

/// `shape` with its last size replaced.
Dims with_last(Dims shape, std::int64_t size);

}  // namespace segbin::test
