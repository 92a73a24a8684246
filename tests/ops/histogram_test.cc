// Bins as keys: `Bins`, `bin_ids`, the histograms and `binned_reduce`.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "reference/keys.h"
#include "segbin/segbin.h"
#include "support/bin_calls.h"
#include "support/checks.h"
#include "support/segment_calls.h"

namespace segbin::test {
namespace {

Array doubles(const std::vector<Number>& values) { return Array::of(kFloat64, values); }

ByBins on_line(const Array& values, const Array& edges) {
  return {values.reshaped({1, values.size()}), {edges}};
}

Array sorted_edges(DType dtype, std::vector<Number> edges) {
  const Array rounded = Array::of(dtype, edges);
  for (std::int64_t k = 0; k < rounded.size(); ++k) edges[k] = rounded[k];
  std::ranges::sort(edges);
  return Array::of(dtype, edges);
}

/// Equal, nearly equal, logarithmic or arbitrary, at any scale and any distance from zero.
Array any_edges(Random& random, DType dtype, std::int64_t bins) {
  const int reach = dtype == kFloat64   ? 1070
                    : dtype == kFloat16 ? 14
                    : is_float(dtype)   ? 125
                                        : 8 * size_of(dtype) - 2;
  const int exponent =
      static_cast<int>(random.between(is_float(dtype) ? -reach : 2, std::min(reach, 1020)));
  const Number scale =
      std::ldexp(Number{1}, random.one_in(2) ? exponent : std::clamp(exponent, -4, 6));
  const Number start = random.between(-1000, 1000) * scale / 1000;
  const Number span =
      std::ldexp(scale / 3, random.one_in(2) ? 0 : -static_cast<int>(random.between(0, 56)));
  const std::int64_t kind = random.between(0, 4);
  std::vector<Number> edges;
  for (std::int64_t k = 0; k <= bins; ++k) {
    const Number jitter = kind == 1 ? random.between(-130, 130) / Number{1000} : 0;
    const Number share = kind == 2 ? random.between(0, 200) / Number{200} : (k + jitter) / bins;
    edges.push_back(kind == 3 ? scale * std::pow(Number{1e-6}, share) : start + span * share);
  }
  if (is_float(dtype) && random.one_in(8)) edges.front() = -kInf;
  if (is_float(dtype) && random.one_in(8)) edges.back() = kInf;
  return sorted_edges(dtype, edges);
}

/// Each edge as `dtype`, the values whose bits are next to that, and the middle of each bin.
Array around(const Array& edges, DType dtype) {
  const DType bits = size_of(dtype) == 8   ? kInt64
                     : size_of(dtype) == 4 ? kInt32
                     : size_of(dtype) == 2 ? kInt16
                                           : kInt8;
  std::vector<Number> values;
  const auto add = [&](Number value, std::int64_t steps) {
    if (!is_float(dtype))
      value = std::isnan(value) ? 0 : std::clamp(value, lowest(dtype), highest(dtype));
    const Number pattern = Array::of(dtype, {value}).reinterpreted(bits)[0];
    for (std::int64_t step = -steps; step <= steps; ++step)
      values.push_back(std::max(pattern + step, lowest(bits)));
  };
  for (std::int64_t k = 0; k < edges.size(); ++k) add(edges[k], 2);
  // Some stretches must have no value near an edge, as only those trust the estimate.
  for (std::int64_t i = 0; i < 200; ++i) {
    const std::int64_t k = i % edges.size();
    add(edges[k] / 2 + edges[std::min(k + 1, edges.size() - 1)] / 2, 0);
  }
  for (const Number special : {kNaN, kInf, -kInf, Number{0}}) add(special, 0);
  return Array::of(bits, values).reinterpreted(dtype);
}

constexpr DType kNumbers[] = {kFloat16, kBFloat16, kFloat32, kFloat64, kFloat64, kInt8,
                              kUInt16,  kInt32,    kUInt32,  kInt64,   kInt64,   kUInt64};

TEST(BinIds, AreRightOnJustAboveAndJustBelowRandomEdges) {
  EXPECT_TRUE(is_right_for_seeds(500, [](Random& random) {
    const DType dtype = random.pick(kNumbers);
    const DType edge_type = random.one_in(2) ? dtype : random.pick(kNumbers);
    const Array edges = any_edges(random, edge_type, 1 + random.size(600));
    return on_line(around(edges, dtype), edges).ids();
  }));
}

TEST(BinIds, OfOneValueNearAnEdgeAreRightAmongOthersThatAreNot) {
  const Bins bins = Bins::equal(1000, -0.3, 0.7);
  const Array edges = to_array(bins.edges());
  for (std::int64_t k = 0; k < edges.size(); ++k) {
    std::vector<double> values(192, 0.2005);
    values[k % 64] = std::nextafter(bins.edges()[k], -1);
    values[64 + k % 64] = bins.edges()[k];
    values[128 + k % 64] = std::nextafter(bins.edges()[k], 1);
    const Array expected = bins_of(to_array(values), edges);
    on_every_isa([&] { ASSERT_TRUE(to_array(bin_ids(values, bins)) == expected) << k; });
  }
}

TEST(BinIds, OfEvery16BitFloatAreRight) {
  for (const DType dtype : {kFloat16, kBFloat16}) {
    const Bins bins = Bins::equal(300, -1, 2);
    EXPECT_TRUE(is_right(on_line(every_value(dtype), to_array(bins.edges())).ids()));
  }
}

TEST(Histogram, ClosesEachBinOnTheLeftAndTheLastOnTheRightToo) {
  const Array values = doubles({-0.0, 1, 1, 2, 3, 3.5, -1, kNaN, kInf});
  EXPECT_TRUE(gives(on_line(values, ints({0, 1, 2, 3})).count(), longs({1, 2, 2})));
  EXPECT_TRUE(gives(on_line(values, ints({1, 1, 3, 3})).count(), longs({0, 3, 1})));
  EXPECT_TRUE(gives(on_line(values, floats({-kInf, 1, kInf})).count(), longs({2, 6})));
  EXPECT_TRUE(gives(on_line(values, ints({1})).count(), longs({})));
}

TEST(Histogram, ComparesIntegersWithIntegerEdgesExactlyAndWithOthersAsDoubles) {
  constexpr Number kBig = 0x1p62L;
  const Array values = longs({kBig - 1, kBig, kBig + 1, kBig + 2, kBig + 3, kBig + 4});
  EXPECT_TRUE(gives(on_line(values, longs({kBig, kBig + 1, kBig + 3})).count(), longs({1, 3})));
  EXPECT_TRUE(gives(on_line(values, doubles({0, kBig, 2 * kBig})).count(), longs({0, 6})));
}

ByBins any_bins(Random& random, const Dims& points, const Axes& axis) {
  const std::int64_t dimensions = random.between(1, 3);
  Dims shape{dimensions};
  for (const std::int64_t size : points) shape.push_back(size);
  const DType dtype = random.pick({kFloat16, kFloat32, kFloat64, kInt8, kInt64});
  const Array values = random.uniform(dtype, shape, -9, 9);
  ByBins by{is_float(dtype) ? random.seldom_special(values) : values, {}, axis};
  for (std::int64_t d = 0; d < dimensions; ++d) {
    const Bins equal =
        Bins::equal(1 + random.size(dimensions == 1 ? 200 : 6), -8, random.pick({8, 10}));
    by.edges.push_back(random.one_in(3) ? ints({-7, -6, 0, 0, 9}) : to_array(equal.edges()));
  }
  return by;
}

TEST(Histogram, IsRightForRandomCalls) {
  EXPECT_TRUE(is_right_for_seeds(150, [](Random& random) {
    const int rank = static_cast<int>(random.between(1, 3));
    const Dims shape = random.shape(rank, 6000);
    const ByBins by = any_bins(random, shape, random.one_in(2) ? Axes::all() : random.axes(rank));
    Bincount how{by.sample};
    if (random.one_in(2))
      how.weights = random.values(random.pick({kFloat32, kFloat64, kInt16}), shape);
    if (random.one_in(4)) how.mask = random.mask(kBool, shape);
    how.exact = random.one_in(3);
    return by.count(how);
  }));
}

TEST(Histogram, ContinuesFromOut) {
  const Array start = longs({10, 20});
  EXPECT_TRUE(gives(on_line(floats({0.5, 1, 2, 7}), ints({0, 1, 2}))
                        .count({.x = start, .out = start, .accumulate = true}),
                    longs({11, 22})));
}

TEST(BinnedReduce, IsRightForRandomCallsOfEveryReducer) {
  EXPECT_TRUE(is_right_for_seeds(200, [](Random& random) {
    const int rank = static_cast<int>(random.between(1, 3));
    const Dims shape = random.shape(rank, 2500);
    const Axes axis = random.axes(rank);
    const ByBins by = any_bins(random, random.ids_shape(shape, axis), axis);
    Reduction reduction{random.pick(reducer_references()).reduce};
    add_any_gaps(random, shape, reduction);
    const Array values = random.values(random.pick({kFloat32, kFloat64, kInt16}), shape);
    return random.one_in(4) ? by.beside(Reduce::kMin, values, reduction)
                            : by.reduce(values, reduction);
  }));
}

TEST(ValueRange, IsTheLeastAndTheGreatestOfRandomValuesOrNaN) {
  EXPECT_TRUE(holds_for_seeds(150, [](Random& random) {
    const DType dtype = random.pick(kAllNumberTypes);
    Array values = random.values(dtype, {1 + random.size(4000)});
    const bool has_nan = is_float(dtype) && random.one_in(3);
    if (has_nan) values.set(random.between(0, values.size() - 1), kNaN);
    std::vector<Number> ends{values[0], values[0]};
    for (std::int64_t i = 0; i < values.size(); ++i) {
      ends = {std::min(ends[0], values[i]) + 0, std::max(ends[1], values[i]) + 0};
    }
    if (has_nan) ends = {kNaN, kNaN};
    const Expected expected(Array::of(size_of(dtype) == 8 ? dtype : kFloat64, ends));
    return on_every_config(Family::kExp, [&](const Config& config) {
      return matches(to_array(value_range(view_of(values), {.threads = config.threads})), expected);
    });
  }));
  EXPECT_EQ(value_range(std::vector<float>()).size(), 0);
}

TEST(Bins, AreEqualAsNumPyMakesThem) {
  const Bins bins = Bins::equal(10, 0, 1);
  EXPECT_EQ(bins.count(), 10);
  EXPECT_EQ(bins.edges()[3], 0.30000000000000004);
  EXPECT_EQ(bins.edges().back(), 1);
}

TEST(Bins, RefuseWhatHasNoMeaning) {
  const auto making = [](const Array& edges) { return [=] { const Bins bins(view_of(edges)); }; };
  EXPECT_TRUE(throws(making(floats({0, 2, 1})), kInvalidValue, {"edges[2]", "2", "1"}));
  EXPECT_TRUE(throws(making(longs({0x1p62L + 1, 0x1p62L})), kInvalidValue, {"edges[1]"}));
  EXPECT_TRUE(throws(making(floats({0, kNaN})), kInvalidValue, {"edges[1]", "NaN"}));
  EXPECT_TRUE(throws(making(floats({})), kInvalidShape, {"edges"}));
  EXPECT_TRUE(throws(making(Array(kFloat32, {2, 2})), kInvalidShape, {"edges"}));
  EXPECT_TRUE(throws([] { Bins::equal(0, 0, 1); }, kInvalidValue, {"count"}));
  for (const double high : {0.0, -1.0, HUGE_VAL, std::nan("")}) {
    EXPECT_TRUE(throws([&] { Bins::equal(3, 0, high); }, kInvalidValue, {"range"}));
  }
  EXPECT_TRUE(throws([] { Bins::equal(kInt64Max, 0, 1); }, kOutOfMemory, {"bins"}));
}

TEST(Histogram, RefusesBadSamplesAndGridsThatNoMemoryHolds) {
  const std::vector<float> two(2);
  const std::vector<float> three(3);
  const Bins bins = Bins::equal(100'000, 0, 1);
  const auto counting = [](const std::vector<Coordinate>& sample) {
    return [=] { histogramdd(sample); };
  };
  EXPECT_TRUE(throws(counting({}), kInvalidShape, {"sample"}));
  EXPECT_TRUE(throws(counting({{two, bins}, {three, bins}}), kInvalidShape, {"(2,)", "(3,)"}));
  EXPECT_TRUE(throws(counting({3, {two, bins}}), kOutOfMemory, {"histogramdd"}));
  EXPECT_TRUE(throws(counting({4, {two, bins}}), kOutOfMemory, {"histogramdd"}));
  EXPECT_TRUE(
      throws([&] { histogram(two, bins, {.weights = three}); }, kInvalidShape, {"weights"}));
  const Coordinate x[] = {{two, bins}};
  EXPECT_TRUE(throws([&] { binned_reduce(x, three, {}); }, kInvalidShape, {"x", "values"}));
}

}  // namespace
}  // namespace segbin::test
