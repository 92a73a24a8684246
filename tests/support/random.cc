#include "support/random.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "reference/membership.h"

namespace segbin::test {

std::vector<std::int64_t> sizes_around_powers_of_two(std::int64_t limit) {
  std::vector<std::int64_t> sizes{1, 2};
  for (std::int64_t power = 4; power <= limit; power *= 2) {
    sizes.insert(sizes.end(), {power - 1, power, power + 1});
  }
  return sizes;
}

// SplitMix64. The standard distributions differ between libraries, and so would the failures.
std::uint64_t Random::next() {
  std::uint64_t z = state_ += 0x9E3779B97F4A7C15;
  z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9;
  z = (z ^ z >> 27) * 0x94D049BB133111EB;
  return z ^ z >> 31;
}

double Random::fraction() { return static_cast<double>(next() >> 11) * 0x1p-53; }

std::int64_t Random::between(std::int64_t low, std::int64_t high) {
  return low + static_cast<std::int64_t>(next() % (high - low + 1));
}

std::int64_t Random::size(std::int64_t limit) {
  if (one_in(40)) return 0;
  return static_cast<std::int64_t>(std::pow(static_cast<double>(limit + 1), fraction()));
}

Dims Random::shape(int rank, std::int64_t max_elements) {
  Dims shape;
  for (int axis = 0; axis < rank; ++axis) {
    shape.push_back(size(max_elements));
    max_elements /= std::max<std::int64_t>(shape.back(), 1);
    std::swap(shape[axis], shape[static_cast<int>(between(0, axis))]);
  }
  return shape;
}

Dims Random::shape_of_rows(std::int64_t rows) {
  Dims sizes{rows};
  const std::int64_t most = std::min<std::int64_t>(9000, 30000 / (rows + 1));
  for (const std::int64_t each : shape(between(0, 2), most)) sizes.push_back(each);
  return sizes;
}

Axes Random::axes(int rank) {
  if (one_in(10)) return Axes::all();
  const std::int64_t first = between(0, rank - 1);
  const std::int64_t step = pick({1, rank - 1});
  Dims axes;
  for (int i = 0; i < rank; ++i) {
    if (i == 0 || one_in(3)) axes.push_back((first + i * step) % rank - pick({0, rank}));
  }
  return Axes(axes);
}

Dims Random::ids_shape(const Dims& shape, const Axes& axes) {
  const Dims shared = reduced_shape(shape, axes);
  if (shared == shape || one_in(2)) return shared;
  Dims sizes;
  for (const std::int64_t size : shape) sizes.push_back(one_in(3) ? 1 : size);
  return sizes;
}

Layout Random::layout() {
  if (one_in(2)) return {.broadcast = is_broadcasting_};
  return {.transposed = one_in(3),
          .reversed_axes = one_in(3) ? static_cast<unsigned>(between(1, 15)) : 0,
          .element_gap = pick({0, 0, 0, 0, 3, 8}),
          .row_gap = pick({0, 0, 1, 16}),
          .unaligned = one_in(4),
          .byte_swapped = one_in(4),
          .broadcast = is_broadcasting_};
}

Array Random::maybe_repeated(Array array) {
  if (!is_broadcasting_ || array.shape().empty() || one_in(2)) return array;
  return repeated_along(array, static_cast<int>(between(0, array.shape().size() - 1)));
}

Array Random::uniform(DType dtype, const Dims& shape, double low, double high) {
  Array array(dtype, shape);
  for (std::int64_t i = 0, count = array.size(); i < count; ++i) {
    array.set(i, low + (high - low) * fraction());
  }
  return maybe_repeated(std::move(array));
}

Array Random::values(DType dtype, const Dims& shape) {
  Array array(dtype, shape);
  const bool floats = is_float(dtype);
  for (std::int64_t i = 0, count = array.size(); i < count; ++i) {
    const std::uint64_t bits = next();
    array.set(i, floats ? (fraction() - 0.5) * (1 << bits % 16) / 256 : Number(bits));
  }
  return maybe_repeated(std::move(array));
}

Array Random::awkward_values(DType dtype, const Dims& shape) {
  const Array plain = values(dtype, shape);
  if (!is_float(dtype)) return sprinkle(plain, {lowest(dtype), highest(dtype), 1}, 3);
  return sprinkle(sprinkle(plain, {kInf, -kInf, 0.0L, -0.0L, 1}, 4), {kNaN}, 40);
}

Array Random::offsets(std::int64_t segments, std::int64_t rows) {
  std::vector<Number> offsets(segments + 1);
  for (Number& offset : offsets) offset = between(0, rows);
  if (one_in(2)) offsets.front() = 0;
  if (one_in(2)) offsets.back() = rows;
  std::sort(offsets.begin(), offsets.end());
  return Array::of(pick({kInt32, kUInt32, kInt64, kUInt64}), offsets);
}

Array Random::ids(DType dtype, const Dims& shape, std::int64_t bins, Ids distribution) {
  const auto last = static_cast<std::int64_t>(std::clamp<Number>(bins - 1, 0, highest(dtype)));
  Array array(dtype, shape);
  std::int64_t id = pick({std::int64_t{0}, last / 2, last});
  for (std::int64_t i = 0, count = array.size(); i < count; ++i) {
    if (distribution == Ids::kUniform || (distribution == Ids::kRuns && one_in(50))) {
      id = between(0, last);
    } else if (distribution == Ids::kSkewed) {
      id = size(last + 1) % (last + 1);
    } else if (distribution == Ids::kSorted) {
      id = (i * (last + 1) + between(0, last)) / count;
    }
    array.set(i, dtype == kBool ? id * between(1, 255) : id);  // Any nonzero byte is true.
  }
  return maybe_repeated(std::move(array));
}

Array Random::any_ids(DType dtype, const Dims& shape, std::int64_t bins) {
  return ids(dtype, shape, bins, pick(kIdDistributions));
}

Array Random::mask(DType dtype, const Dims& shape) {
  return ids(kBool, shape, 2, pick({Ids::kUniform, Ids::kRuns, Ids::kSorted})).reinterpreted(dtype);
}

Array Random::sprinkle(Array array, const std::vector<Number>& values, int period) {
  for (std::int64_t i = 0, count = array.size(); i < count && !values.empty(); ++i) {
    if (one_in(period)) array.set(i, pick(values));
  }
  return array;
}

Array Random::seldom_special(const Array& values, std::vector<Number> others) {
  if (!one_in(5)) return values;
  others.insert(others.end(), {kNaN, kInf, -kInf, 0.0L, -0.0L});
  return sprinkle(values, others, pick({10, 300}));
}

Array Random::with_bad_ids(const Array& ids, std::int64_t bins) {
  const Number low = lowest(ids.dtype());
  const Number high = highest(ids.dtype());
  // The powers of two would be valid ids if they were narrowed before the check.
  std::vector<Number> bad{-1, low, high, Number(bins), 0x1p8L, 0x1p16L, 0x1p32L, -0x1p32L};
  std::erase_if(bad, [&](Number id) { return id < low || id > high || (id >= 0 && id < bins); });
  return sprinkle(ids, bad, pick({2, 10, 1000}));
}

}  // namespace segbin::test
