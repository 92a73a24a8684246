// Each operator's arguments as plain values, and the scalar loop that says what it must give.
// The loops assume valid arguments, and skip every id that is out of range.
#pragma once

#include <cstdint>
#include <optional>

#include "reference/array.h"
#include "segbin/axes.h"

namespace segbin::test {

/// Each element of a right result lies between `low` and `high`, which are equal wherever the
/// library promises the bits.
struct Expected {
  explicit Expected(const Array& exact) : low(exact), high(exact) {}

  /// Allows the rounding of any number within `tolerance` of `value`.
  void set(std::int64_t index, Number value, Number tolerance);

  Array low;
  Array high;
};

struct SegmentSum {
  Array data;
  Array ids;
  std::int64_t segments;
  std::optional<DType> dtype = std::nullopt;
  std::optional<Array> out = std::nullopt;
  bool accumulate = false;
  bool precise = false;
  bool drop = false;
  Axes axis = 0;
};

struct Bincount {
  Array x;
  std::optional<Array> weights = std::nullopt;
  std::int64_t minlength = 0;
  std::optional<std::int64_t> length = std::nullopt;
  std::optional<Array> mask = std::nullopt;
  std::optional<DType> dtype = std::nullopt;
  std::optional<Array> out = std::nullopt;
  bool accumulate = false;
  bool drop = false;
  Axes axis = -1;
  bool exact = false;
};

struct DenseBincount {
  Array input;
  std::int64_t size;
  std::optional<Array> weights = std::nullopt;
  bool binary_output = false;
  std::optional<Array> out = std::nullopt;
};

struct ConfusionMatrix {
  Array target;
  Array prediction;
  std::int64_t classes;
  std::optional<std::int64_t> ignore = std::nullopt;
  std::optional<Array> out = std::nullopt;
  bool accumulate = false;
  bool drop = false;
};

struct ByteHistogram {
  Array data;
  std::optional<Array> mask = std::nullopt;
  std::optional<Array> out = std::nullopt;
  bool accumulate = false;
};

struct ExpSegsum {
  Array x;
  std::optional<Array> out = std::nullopt;
};

struct ExpSegsumBackward {
  Array grad;
  Array y;
  std::optional<Array> out = std::nullopt;
};

Expected reference(const SegmentSum& op);
Expected reference(const Bincount& op);
Expected reference(const DenseBincount& op);
Expected reference(const ConfusionMatrix& op);
Expected reference(const ByteHistogram& op);
Expected reference(const ExpSegsum& op);
Expected reference(const ExpSegsumBackward& op);

}  // namespace segbin::test
