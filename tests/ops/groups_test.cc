// The segment functions beyond the sum, and the graph functions.
#include <gtest/gtest.h>

#include <cmath>
#include <vector>

#include "segbin/segbin.h"
#include "support/checks.h"
#include "support/group_calls.h"

namespace segbin::test {
namespace {

using enum Reduce;

constexpr Reduce kReductions[] = {kSum, kMean, kMax, kMin};
constexpr int kRounds = 120;
constexpr Number kSubnormal = 1e-40;  // In float32.

/// Mostly narrow, but now and then wider than a tile, with few rows to make up for it.
Dims row_shape(Random& random, std::int64_t rows) {
  Dims shape{rows};
  const std::int64_t most = std::min<std::int64_t>(9000, 30000 / (rows + 1));
  for (const std::int64_t size : random.shape(random.between(0, 2), most)) shape.push_back(size);
  return shape;
}

Segmented any_segments(Random& random, const Dims& shape) {
  const std::int64_t count = 1 + random.size(20000 / (element_count(shape, 1) + 20));
  const DType dtype = random.pick(kIdTypes);
  Segmented by{random.any_ids(dtype, {shape[0]}, count), count, random.one_in(3), random.one_in(2)};
  if (by.drop) by.ids = random.with_bad_ids(by.ids, count);
  return by;
}

/// With ties, and for floats with NaN, infinities and both zeros.
Array awkward_values(Random& random, DType dtype, const Dims& shape) {
  const Array values = random.values(dtype, shape);
  if (!is_float(dtype)) return random.sprinkle(values, {lowest(dtype), highest(dtype), 1}, 3);
  const Array tied = random.sprinkle(values, {kInf, -kInf, 0.0L, -0.0L, 1}, 4);
  return random.sprinkle(tied, {kNaN}, 40);
}

/// Now and then with values that are not finite, and with any of `others`.
Array seldom_special(Random& random, const Array& values, std::vector<Number> others = {}) {
  if (!random.one_in(5)) return values;
  others.insert(others.end(), {kNaN, kInf, -kInf, 0.0L, -0.0L});
  return random.sprinkle(values, others, random.pick({10, 300}));
}

/// A graph, with all that the functions on it take.
struct Messages {
  explicit Messages(Random& random)
      : dtype(random.pick(kFloatTypes)), reduce(random.pick(kReductions)) {
    const std::int64_t edges = random.size(3000);
    shape = row_shape(random, edges);
    const std::int64_t most = 20000 / (element_count(shape, 1) + 20);
    on.sources = 1 + random.size(most);
    on.targets = 1 + random.size(most);
    on.edge_index = Array(kInt32, {2, edges});
    for (const int row : {0, 1}) {
      const Array ends = random.any_ids(kInt32, {edges}, row == 0 ? on.sources : on.targets);
      for (std::int64_t e = 0; e < edges; ++e) on.edge_index.set(row * edges + e, ends[e]);
    }
    x = random.values(dtype, with_first(shape, on.sources));
    grad = random.values(dtype, with_first(shape, on.targets));
    per_head = shape.size() > 1 && random.one_in(2);
    if (random.one_in(4)) return;
    const DType weight_dtype = random.one_in(3) ? random.pick(kFloatTypes) : dtype;
    weight = random.values(weight_dtype, per_head ? Dims{edges, shape[1]} : Dims{edges});
    weight = seldom_special(random, *weight, {kSubnormal});
  }

  DType dtype;
  Reduce reduce;
  Dims shape;
  OnGraph on{ints({}), 0, 0};
  Array x = ints({});
  Array grad = ints({});
  bool per_head;
  std::optional<Array> weight;
};

const OnGraph& triangle() {
  static const OnGraph on{ints({0, 1, 2, 1, 2, 1}).reshaped({2, 3}), 3, 3};
  return on;
}

TEST(SegmentMean, IsRightForRandomArguments) {
  EXPECT_TRUE(is_right_for_seeds(kRounds, [](Random& random) {
    const Dims shape = row_shape(random, random.size(3000));
    const DType dtype = random.pick(kFloatTypes);
    const Array data =
        random.one_in(4) ? awkward_values(random, dtype, shape) : random.values(dtype, shape);
    return any_segments(random, shape).reduce(data, kMean, -0.1);
  }));
}

TEST(SegmentExtreme, IsRightForRandomArguments) {
  EXPECT_TRUE(is_right_for_seeds(2 * kRounds, [](Random& random) {
    const Dims shape = row_shape(random, random.size(3000));
    const DType dtype = random.pick({kFloat16, kBFloat16, kFloat32, kFloat64, kInt32, kInt64});
    const Array data = awkward_values(random, dtype, shape);
    const Segmented by = any_segments(random, shape);
    const Reduce reduce = random.pick({kMax, kMin});
    return random.one_in(2) ? by.locate(data, reduce) : by.reduce(data, reduce, -7.0);
  }));
}

TEST(SegmentExtreme, KeepsNegativesInfinitiesAndNaN) {
  const Segmented by{ints({0, 0, 2, 3, 3}), 4};
  const Array data = floats({-3, -7, -kInf, kNaN, 1});
  EXPECT_TRUE(gives(by.reduce(data, kMax, 9.0), floats({-3, 9, -kInf, kNaN})));
  EXPECT_TRUE(gives(by.reduce(data, kMin, 9.0), floats({-7, 9, -kInf, kNaN})));
  EXPECT_TRUE(gives(by.locate(data, kMax), longs({0, -1, 2, 3})));
}

TEST(SegmentExtreme, FillsExactlyOrRefuses) {
  const Segmented by{ints({0}), 2};
  EXPECT_TRUE(gives(by.reduce(longs({5}), kMin, kInt64Max), longs({5, kInt64Max})));
  // Through float32 this would be rounded twice, and down.
  EXPECT_TRUE(gives(by.reduce(Array::of(kBFloat16, {5}), kMax, 1 + 0x1p-8 + 0x1p-30),
                    Array::of(kBFloat16, {5, 1.0078125})));
  for (const Scalar fill : {Scalar(0.5), Scalar(-INFINITY * 1.0), Scalar(kInt32Max + 1)}) {
    EXPECT_TRUE(is_refused(by.reduce(ints({5}), kMax, fill), kInvalidValue, {"fill", "int32"}));
  }
  EXPECT_TRUE(is_refused(by.reduce(longs({5}), kMax, 0x1p63), kInvalidValue, {"fill", "int64"}));
}

TEST(SegmentExtreme, RefusesAnIndexThatCannotReceiveIt) {
  std::vector<std::int64_t> data{1, 2};
  std::vector<std::int64_t> out(2);
  std::vector<std::int64_t> longer(3);
  std::vector<int> narrow(2);
  const auto calling = [&](const MutableTensorView& index) {
    return [&, index] { segment_max(data, std::vector{0, 1}, 2, {.out = out, .index = index}); };
  };
  EXPECT_TRUE(throws(calling(narrow), kInvalidDType, {"index", "int64"}));
  EXPECT_TRUE(throws(calling(longer), kInvalidShape, {"index", "(2,)"}));
  EXPECT_TRUE(throws(calling(data), kInvalidValue, {"index", "data"}));
  EXPECT_TRUE(throws(calling(out), kInvalidValue, {"index", "out"}));
  EXPECT_TRUE(throws(calling({nullptr, kInt64, {2}}), kInvalidValue, {"index", "null"}));
}

TEST(SegmentReduceBackward, IsRightForRandomArguments) {
  EXPECT_TRUE(is_right_for_seeds(kRounds, [](Random& random) {
    const Dims shape = row_shape(random, random.size(3000));
    const Array data = random.values(random.pick(kFloatTypes), shape);
    const Segmented by = any_segments(random, shape);
    const Array grad = awkward_values(random, data.dtype(), with_first(shape, by.count));
    return by.reduce_backward(grad, data, random.pick(kReductions));
  }));
}

TEST(SegmentSoftmax, IsRightForRandomArguments) {
  EXPECT_TRUE(is_right_for_seeds(kRounds, [](Random& random) {
    const Dims shape = row_shape(random, random.size(3000));
    const double centre = random.pick({0, -1000, 1000});
    Array data = random.uniform(random.pick(kFloatTypes), shape, centre - 8, centre + 8);
    data = random.sprinkle(data, {-kInf, centre - 200}, 5);
    if (random.one_in(4)) data = random.sprinkle(data, {kNaN, kInf}, 50);
    return any_segments(random, shape).softmax(data);
  }));
}

TEST(SegmentSoftmax, GivesZerosForNothingButMinusInfinity) {
  const Segmented by{ints({0, 0, 1}), 2};
  EXPECT_TRUE(gives(by.softmax(floats({-kInf, -kInf, 2})), floats({0, 0, 1})));
  EXPECT_TRUE(gives(by.softmax_backward(floats({1, 2, 3}), floats({0, 0, 1})), floats({0, 0, 0})));
}

TEST(SegmentSoftmax, LosesNoTermOfALargeSegment) {
  const Segmented by{Array(kInt32, {100000}), 1};
  EXPECT_TRUE(is_right(by.softmax(Array(kFloat32, {100000}, -2.3).with(0, 0))));
}

TEST(SegmentSoftmaxBackward, IsRightForRandomArguments) {
  EXPECT_TRUE(is_right_for_seeds(kRounds, [](Random& random) {
    const Dims shape = row_shape(random, random.size(3000));
    const Array y = random.uniform(random.pick(kFloatTypes), shape, 0.001, 0.1);
    const Array grad = random.uniform(y.dtype(), shape, -2, 2);
    const Array special_y = seldom_special(random, y);
    const Array special_grad = seldom_special(random, grad);
    return any_segments(random, shape).softmax_backward(special_grad, special_y);
  }));
}

TEST(SegmentFunctions, TakeNoSegments) {
  const Segmented by{ints({0, 5}), 0, true};
  const Array data = floats({1, 2});
  EXPECT_TRUE(gives(by.reduce(data, kMax), floats({})));
  EXPECT_TRUE(gives(by.softmax(data), floats({0, 0})));
  EXPECT_TRUE(gives(by.reduce_backward(floats({}), data, kMean), floats({0, 0})));
}

TEST(SegmentFunctions, RefuseBadArguments) {
  const Array data = floats({1, 2, 4});
  const auto calls = [&](const Segmented& by, const Array& rows) {
    return std::vector{by.reduce(rows, kMean), by.reduce(rows, kMax), by.softmax(rows),
                       by.softmax_backward(rows, rows)};
  };
  for (const Call& call : calls({ints({0, 3, -1}), 3}, data)) {
    EXPECT_TRUE(is_refused(call, kIdOutOfRange, {"segment_ids[1]", "3"}));
  }
  for (const Call& call : calls({ints({0, 1}), 3}, data)) {
    EXPECT_TRUE(is_refused(call, kInvalidShape, {"segment_ids", "(3,)", "(2,)"}));
  }
  for (const Call& call : calls({ints({0, 1, 2}), 3}, data.converted(kInt8))) {
    EXPECT_TRUE(is_refused(call, kInvalidDType, {"int8"}));
  }
  for (const Call& call : calls({ints({0, 1, 2}), kInt32Max + 1}, data)) {
    EXPECT_TRUE(is_refused(call, kInvalidValue, {"num_segments", "2147483648"}));
  }
  const Segmented by{ints({0, 1, 1}), 2};
  EXPECT_TRUE(is_refused(by.reduce(ints({1, 2, 4}), kMean), kInvalidDType, {"data", "int32"}));
  EXPECT_TRUE(is_refused(by.reduce_backward(data, data, kSum), kInvalidShape, {"grad", "2"}));
  EXPECT_TRUE(is_refused(by.softmax_backward(floats({1}), data), kInvalidShape, {"grad", "y"}));
}

TEST(Segments, GiveRandomSumsTheSameBits) {
  EXPECT_TRUE(is_right_for_seeds(kRounds / 2, [](Random& random) {
    const Dims shape = row_shape(random, random.size(3000));
    const Array data = random.values(random.pick({kFloat16, kFloat32, kInt64}), shape);
    const Segmented by = any_segments(random, shape);
    const Segments segments(view_of(by.ids), by.count, OutOfRange::kDrop);
    Call call = SegmentSum{.data = data, .ids = by.ids, .segments = by.count, .drop = true};
    call.run = [=](const Views& views, const Context& context) {
      return segment_sum(*views["data"], segments, {.out = views.out}, context);
    };
    call.plan = [=](const Views& views, const Context& context) {
      return plan_segment_sum(*views["data"], segments, {.out = views.out}, context);
    };
    return call;
  }));
}

TEST(Segments, KeepACopyOfTheIds) {
  std::vector<std::int64_t> ids{1, 1LL << 32, 1};
  const Segments segments(ids, 2, OutOfRange::kDrop);
  ids[0] = 0;
  EXPECT_EQ(segments.num_segments(), 2);
  EXPECT_TRUE(to_array(segments.segment_ids()) == ints({1, -1, 1}));
  EXPECT_EQ(segment_sum(std::vector{1, 2, 4}, segments).to_vector<int>(), std::vector({0, 5}));
}

TEST(Segments, RefuseBadIds) {
  const auto making = [](const Array& ids, std::int64_t count) {
    return [=] { Segments(view_of(ids), count).num_segments(); };
  };
  EXPECT_TRUE(throws(making(ints({0, 2}), 2), kIdOutOfRange, {"Segments", "segment_ids[1]"}));
  EXPECT_TRUE(throws(making(floats({0}), 2), kInvalidDType, {"segment_ids", "float32"}));
  EXPECT_TRUE(throws(making(Array(kInt32, {1, 1}), 2), kInvalidShape, {"segment_ids", "(1, 1)"}));
  EXPECT_TRUE(throws(making(ints({}), -1), kInvalidValue, {"num_segments", "-1"}));
}

TEST(Graph, TakesEdgesOfAnyIntegerTypeAndLayout) {
  for (const DType dtype : {kUInt8, kInt16, kInt64, kUInt64}) {
    for (const Layout& layout : kUnusualLayouts) {
      const PlacedArray edges(triangle().edge_index.converted(dtype), layout, Edge::kEnd);
      const Graph graph(edges.view(), 3, {});  // The braces are a context, not a count.
      EXPECT_TRUE(to_array(graph.edge_index()) == triangle().edge_index);
      EXPECT_EQ(aggregate(std::vector{1.F, 2.F, 4.F}, graph).to_vector<float>(),
                std::vector({0.F, 5.F, 2.F}));
    }
  }
}

TEST(Graph, RefusesBadEdges) {
  const auto making = [](const Array& edges, std::int64_t sources, std::int64_t targets) {
    return [=] { Graph::bipartite(view_of(edges), sources, targets).num_edges(); };
  };
  const Array& edges = triangle().edge_index;
  EXPECT_TRUE(throws(making(edges, 2, 3), kIdOutOfRange, {"Graph", "edge_index[0][2]", "2"}));
  EXPECT_TRUE(throws(making(edges, 3, 2), kIdOutOfRange, {"edge_index[1][1]"}));
  EXPECT_TRUE(throws(making(edges.with(0, -1), 3, 3), kIdOutOfRange, {"edge_index[0][0]", "-1"}));
  EXPECT_TRUE(throws(making(edges.reshaped({3, 2}), 3, 3), kInvalidShape, {"(3, 2)"}));
  EXPECT_TRUE(throws(making(edges.converted(kFloat32), 3, 3), kInvalidDType, {"float32"}));
  EXPECT_TRUE(throws(making(edges, 3, kInt32Max + 1), kInvalidValue, {"num_nodes"}));
}

TEST(Aggregate, IsRightForRandomArguments) {
  EXPECT_TRUE(is_right_for_seeds(2 * kRounds, [](Random& random) {
    const Messages m(random);
    const Array x = awkward_values(random, m.dtype, m.x.shape());
    if (m.reduce == kSum || m.reduce == kMean) {
      return m.on.aggregate(random.one_in(4) ? x : m.x, m.weight, m.reduce);
    }
    return random.one_in(2) ? m.on.locate(x, m.weight, m.reduce)
                            : m.on.aggregate(x, m.weight, m.reduce);
  }));
}

TEST(Aggregate, HasTheRightGradientForRandomRows) {
  EXPECT_TRUE(is_right_for_seeds(kRounds, [](Random& random) {
    const Messages m(random);
    return m.on.backward(seldom_special(random, m.grad, {kSubnormal}), m.x, m.weight, m.reduce);
  }));
}

TEST(Aggregate, HasTheRightGradientForRandomWeights) {
  EXPECT_TRUE(is_right_for_seeds(kRounds, [](Random& random) {
    const Messages m(random);
    const Array grad = seldom_special(random, m.grad);
    return m.on.weight_backward(grad, seldom_special(random, m.x), m.per_head, m.reduce);
  }));
}

TEST(Aggregate, GivesNoGradientThroughAnInfiniteLoser) {
  // Edges 0 and 2 compete for node 1.
  const Array grad = floats({1, 2, 4});
  const Array masked = floats({-kInf, 3, 5});
  EXPECT_TRUE(gives(triangle().weight_backward(grad, masked, false, kMax), floats({0, 12, 10})));
  EXPECT_TRUE(
      gives(triangle().backward(grad, floats({1, 3, 5}), masked, kMax), floats({0, 12, 10})));
}

TEST(Aggregate, TakesHeadsThatStraddleTiles) {
  Random random;
  for (const Dims& shape : {Dims{3, 3, 2100}, Dims{3, 2100, 3}, Dims{3, 4200, 1}}) {
    const Array x = random.values(kFloat32, shape);
    const Array weight = random.values(kFloat64, {3, shape[1]});
    for (const Reduce reduce : {kMean, kMax}) {
      EXPECT_TRUE(is_right(triangle().aggregate(x, weight, reduce)));
      EXPECT_TRUE(is_right(triangle().backward(x, x, weight, reduce)));
      EXPECT_TRUE(is_right(triangle().weight_backward(x, x, true, reduce)));
    }
  }
}

TEST(Aggregate, TakesNoEdgesAndNoNodes) {
  const Array no_edges(kInt32, {2, 0});
  const Array x(kFloat32, {2, 3}, 1);
  const Array no_rows(kFloat32, {0, 3});
  const Array zeros(kFloat32, {2, 3});
  for (const Reduce reduce : kReductions) {
    EXPECT_TRUE(gives(OnGraph{no_edges, 0, 2}.aggregate(no_rows, floats({}), reduce), zeros));
    EXPECT_TRUE(gives(OnGraph{no_edges, 2, 0}.aggregate(x, std::nullopt, reduce), no_rows));
    EXPECT_TRUE(gives(OnGraph{no_edges, 2, 0}.backward(no_rows, x, std::nullopt, reduce), zeros));
    EXPECT_TRUE(gives(OnGraph{no_edges, 2, 2}.weight_backward(x, x, true, reduce), no_rows));
  }
}

TEST(Aggregate, RefusesBadArguments) {
  const OnGraph& on = triangle();
  const Array x(kFloat32, {3, 2, 5});
  const std::optional<Array> none;
  EXPECT_TRUE(is_refused(on.aggregate(x.rows(0, 2), none, kSum), kInvalidShape, {"x", "3"}));
  EXPECT_TRUE(is_refused(on.aggregate(ints({1, 2, 3}), none, kSum), kInvalidDType, {"x"}));
  EXPECT_TRUE(is_refused(on.aggregate(x, ints({1, 2, 3}), kSum), kInvalidDType, {"weight"}));
  EXPECT_TRUE(is_refused(on.aggregate(x, Array(kFloat32, {3, 5}), kSum), kInvalidShape,
                         {"weight", "(3,)", "(3, 2)", "(3, 5)"}));
  EXPECT_TRUE(is_refused(on.backward(x.rows(0, 2), x, none, kSum), kInvalidShape, {"grad"}));
  EXPECT_TRUE(is_refused(on.weight_backward(x.reshaped({3, 10}), x, false, kSum), kInvalidShape,
                         {"grad", "(3, 2, 5)"}));

  Call without_index = on.backward(x, x, none, kMax);
  without_index.inputs.erase("index");
  EXPECT_TRUE(is_refused(without_index, kInvalidValue, {"index"}));
  Call needless_index = on.backward(x, x, none, kSum);
  needless_index.inputs.emplace("index", x.converted(kInt64));
  EXPECT_TRUE(is_refused(needless_index, kInvalidValue, {"index", "sum"}));
}

}  // namespace
}  // namespace segbin::test
