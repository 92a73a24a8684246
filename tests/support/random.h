// Seeded test data, the same with every compiler and standard library.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <vector>

#include "reference/array.h"
#include "segbin/axes.h"
#include "support/layout.h"

namespace segbin::test {

enum class Ids { kUniform, kSkewed, kSorted, kAllEqual, kRuns };
inline constexpr Ids kIdDistributions[] = {Ids::kUniform, Ids::kSkewed, Ids::kSorted,
                                           Ids::kAllEqual, Ids::kRuns};

/// Each power of two up to `limit` with its two neighbours, and so every vector and block size.
std::vector<std::int64_t> sizes_around_powers_of_two(std::int64_t limit);

/// Draw at most once among a function's arguments, whose order of evaluation is unspecified.
/// Within braces it is left to right.
class Random {
 public:
  explicit Random(std::uint64_t seed = 0) : state_(seed) {}

  /// Both ends are included.
  std::int64_t between(std::int64_t low, std::int64_t high);
  bool one_in(int n) { return between(1, n) == 1; }
  /// Up to `limit`, with every order of magnitude as likely as any other. Now and then zero.
  std::int64_t size(std::int64_t limit);
  /// Of at most `max_elements` elements.
  Dims shape(int rank, std::int64_t max_elements);
  /// Mostly narrow, but now and then wider than a tile, with few rows to make up for it.
  Dims shape_of_rows(std::int64_t rows);
  /// One or more of `rank` axes, in any order and counted from either end.
  Axes axes(int rank);
  /// Of ids for data of `shape`: shared, or one for each element and perhaps broadcast.
  Dims ids_shape(const Dims& shape, const Axes& axes);
  Layout layout();
  /// From now on, makes some arrays repeat along an axis, and gives layouts that broadcast them.
  void start_broadcasting() { is_broadcasting_ = true; }

  template <typename Range>
  auto pick(const Range& choices) {
    return std::data(choices)[between(0, std::ssize(choices) - 1)];
  }
  template <typename T>
  T pick(std::initializer_list<T> choices) {
    return pick<std::initializer_list<T>>(choices);
  }

  /// Uniform between the bounds, and cut to whole numbers for an integer dtype.
  Array uniform(DType dtype, const Dims& shape, double low, double high);
  /// Integers over their whole range, or floats so varied that any change of order shows in a sum.
  Array values(DType dtype, const Dims& shape);
  /// With ties, and for floats with NaN, infinities and both zeros.
  Array awkward_values(DType dtype, const Dims& shape);
  /// Of `segments` segments, which may leave out some of `rows` rows at either end.
  Array offsets(std::int64_t segments, std::int64_t rows);
  /// Ids below `bins` that `dtype` can hold.
  Array ids(DType dtype, const Dims& shape, std::int64_t bins, Ids distribution = Ids::kUniform);
  /// As `ids`, in any distribution.
  Array any_ids(DType dtype, const Dims& shape, std::int64_t bins);
  /// Zero and nonzero bytes, scattered or in long runs.
  Array mask(DType dtype, const Dims& shape);
  /// Replaces about one element in `period` by one of `values`.
  Array sprinkle(Array array, const std::vector<Number>& values, int period);
  /// Now and then with values that are not finite, and with any of `others`.
  Array seldom_special(const Array& values, std::vector<Number> others = {});
  /// Replaces some ids by those around `bins` and the dtype's ends that are out of range.
  Array with_bad_ids(const Array& ids, std::int64_t bins);

 private:
  std::uint64_t next();
  double fraction();
  Array maybe_repeated(Array array);

  std::uint64_t state_;
  bool is_broadcasting_ = false;
};

}  // namespace segbin::test
