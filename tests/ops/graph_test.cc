#include <gtest/gtest.h>

#include <algorithm>
#include <optional>
#include <vector>

#include "segbin/segbin.h"
#include "support/checks.h"
#include "support/graph_calls.h"

namespace segbin::test {
namespace {

using enum Reduce;

constexpr Reduce kReductions[] = {kSum, kMean, kMax, kMin};
constexpr int kRounds = 120;
constexpr Number kSubnormal = 1e-40;  // In float32.

/// A graph, with all that the functions on it take.
struct Messages {
  explicit Messages(Random& random)
      : dtype(random.pick(kFloatTypes)), reduce(random.pick(kReductions)) {
    const std::int64_t edges = random.size(3000);
    shape = random.shape_of_rows(edges);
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
    weight = random.seldom_special(*weight, {kSubnormal});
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

TEST(Graph, FromRandomOffsetsGivesTheBitsOfItsListOfEdges) {
  EXPECT_TRUE(holds_for_seeds(40, [](Random& random) {
    const std::int64_t edges = random.size(3000);
    const std::int64_t targets = 1 + random.size(200);
    const Array sources = random.ids(kInt64, {edges}, 20);
    const GraphOffsetOptions options{random.one_in(2),
                                     random.one_in(2) ? std::optional(7) : std::nullopt};
    std::vector<std::int64_t> offsets{0};
    while (std::ssize(offsets) < targets + (options.include_last_offset ? 1 : 0)) {
      offsets.push_back(std::min(edges, offsets.back() + random.size(40)));
    }
    Array edge_index(kInt32, {2, edges});
    for (std::int64_t e = 0; e < edges; ++e) {
      edge_index.set(e, options.ignore && sources[e] == 7 ? -1 : sources[e]);
      edge_index.set(edges + e, std::ranges::upper_bound(offsets, e) - offsets.begin() - 1);
    }
    const Graph listed = Graph::from_edges(view_of(edge_index), 20, targets, OutOfRange::kDrop);
    const Graph bags = Graph::from_offsets(view_of(sources), offsets, 20, options);
    EXPECT_EQ(Dims(bags.num_edges(), bags.num_sources(), bags.num_targets()),
              Dims(edges, 20, targets));

    const std::int64_t width = random.pick({1, 3, 16, 64, 300});
    const Array x = random.values(kFloat32, {20, width});
    const Array grad = random.values(kFloat32, {targets, width});
    const Array weight = random.values(kFloat32, {edges});
    for (const Reduce reduce : kReductions) {
      const auto results_on = [&](const Graph& graph) {
        const Tensor index(kInt64, {targets, width});
        AggregateOptions forward{view_of(weight), reduce};
        AggregateWeightBackwardOptions backward{.reduce = reduce};
        if (reduce == kMax || reduce == kMin) {
          forward.index = index;
          backward.index = index;
        }
        return std::vector{
            to_array(aggregate(view_of(x), graph, {.reduce = reduce})),
            to_array(aggregate(view_of(x), graph, forward)),
            to_array(aggregate_weight_backward(view_of(grad), view_of(x), graph, backward))};
      };
      EXPECT_TRUE(results_on(bags) == results_on(listed));
      EXPECT_TRUE(results_on(Graph::view_of(listed.arrays())) == results_on(listed));
    }
    return testing::AssertionResult(!HasFailure());
  }));
}

TEST(Graph, FromOffsetsRefusesBadOffsetsAndTheGradientForRows) {
  const std::vector sources{0, 2, 1};
  const auto making = [&](const std::vector<int>& offsets, std::int64_t num_sources) {
    return [=] { Graph::from_offsets(sources, offsets, num_sources).num_edges(); };
  };
  EXPECT_TRUE(throws(making({0, 3}, 2), kIdOutOfRange, {"sources[1]", "2"}));
  EXPECT_NO_THROW(making({0, 1}, 1)());  // The bad sources come after the last offset.
  EXPECT_TRUE(throws(making({0, 2}, 1), kIdOutOfRange, {"sources[1]", "2"}));
  EXPECT_TRUE(throws(making({0, 4}, 3), kIdOutOfRange, {"offsets[1]", "4"}));
  EXPECT_TRUE(throws(making({0, 2, 1}, 3), kInvalidValue, {"offsets[2]"}));
  EXPECT_TRUE(throws(making({1, 3}, 3), kInvalidValue, {"offsets", "from 0"}));
  EXPECT_TRUE(throws(making({}, 3), kInvalidShape, {"offsets"}));
  EXPECT_TRUE(throws(making({0, 3}, kInt32Max + 1), kInvalidValue, {"num_sources"}));
  const Graph graph = Graph::from_offsets(sources, std::vector{0, 3}, 3);
  EXPECT_TRUE(throws([&] { aggregate_backward(std::vector{1.F}, graph); }, kInvalidValue,
                     {"graph", "by source"}));
}

TEST(Graph, OfRandomEdgesGivesTheGradientOfASumWhenReversed) {
  EXPECT_TRUE(holds_for_seeds(40, [](Random& random) {
    // Of one and of two digits. Some edges are dropped.
    const std::int64_t sources = random.pick({1, 2, 30, 2048, 2049, 70000});
    const std::int64_t edges = random.size(20000);
    Array edge_index = random.ids(kInt32, {2, edges}, 51);
    const Array ends = random.any_ids(kInt32, {edges}, sources);
    for (std::int64_t e = 0; e < edges; ++e) edge_index.set(e, ends[e]);
    const Graph graph = Graph::from_edges(view_of(edge_index), sources, 50, OutOfRange::kDrop);
    // Quarters, as the edges of a source are added in the order of their targets.
    std::vector<float> grad(50);
    std::vector<float> weight(edges);
    for (std::vector<float>* values : {&grad, &weight}) {
      for (float& value : *values) value = static_cast<float>(1 + random.size(20)) / 4;
    }
    const auto expected = aggregate_backward(grad, graph, {weight}).to_vector<float>();
    EXPECT_EQ(aggregate(grad, graph.reversed(), {weight}).to_vector<float>(), expected);

    std::vector<std::int64_t> expected_rows;
    std::vector<float> expected_values;
    for (std::int64_t source = 0; source < sources; ++source) {
      if (expected[source] == 0) continue;
      expected_rows.push_back(source);
      expected_values.push_back(expected[source]);
    }
    Tensor used(kInt64, {0});
    EXPECT_EQ(aggregate(grad, graph.reversed(&used), {weight}).to_vector<float>(), expected_values);
    EXPECT_EQ(used.to_vector<std::int64_t>(), expected_rows);
    return testing::AssertionResult(!HasFailure());
  }));
}

TEST(Graph, ReversesOnlyTheSourcesThatAreUsedAndNoView) {
  const std::vector<std::int64_t> sources{kInt32Max - 1, 1 << 22, 5, 1 << 22, 1 << 11};
  const Graph bags = Graph::from_offsets(sources, std::vector{0, 2, 5}, kInt32Max);
  Tensor used(kInt64, {0});
  EXPECT_EQ(aggregate(std::vector{1.F, 10.F}, bags.reversed(&used)).to_vector<float>(),
            std::vector({10.F, 10.F, 11.F, 1.F}));
  EXPECT_EQ(used.to_vector<std::int64_t>(),
            std::vector<std::int64_t>({5, 1 << 11, 1 << 22, kInt32Max - 1}));
  const Graph graph(view_of(triangle().edge_index), 3);
  EXPECT_TRUE(throws([&] { Graph::view_of(graph.arrays()).reversed(); }, kInvalidValue, {"view"}));
}

/// Copies of a graph's arrays: offsets, order and neighbours by source, and then by target.
std::vector<Array> copies_of(const Graph& graph) {
  std::vector<Array> copies;
  for (const Graph::Grouping& by : {graph.arrays().by_source, graph.arrays().by_target}) {
    for (const TensorView& view : {by.offsets, by.order, by.neighbours}) {
      copies.push_back(to_array(view));
    }
  }
  return copies;
}

/// The results of functions that between them read every array.
std::vector<Array> results_through(const std::vector<Array>& a, const Array& x,
                                   const Array& weight) {
  const Graph graph = Graph::view_of({{view_of(a[0]), view_of(a[1]), view_of(a[2])},
                                      {view_of(a[3]), view_of(a[4]), view_of(a[5])}});
  return {to_array(aggregate(view_of(x), graph, {view_of(weight), kMean})),
          to_array(aggregate_backward(view_of(x), graph, {view_of(weight), kMean}))};
}

TEST(Graph, GivesTheSameBitsThroughAViewOfCopies) {
  Random random;
  const OnGraph on{random.ids(kInt32, {2, 500}, 40), 40, 40};
  const Array x = random.values(kFloat32, {40, 9});
  const Array weight = random.values(kFloat32, {500});
  const Graph graph(view_of(on.edge_index), 40);
  const std::vector<Array> results = results_through(copies_of(graph), x, weight);
  EXPECT_TRUE(matches(results[0], on.aggregate(x, weight, kMean).expected()));
  EXPECT_TRUE(matches(results[1], on.backward(x, x, weight, kMean).expected()));

  const Graph view = Graph::view_of(graph.arrays());
  EXPECT_TRUE(view.is_view());
  EXPECT_FALSE(graph.is_view());
  EXPECT_EQ(Dims(view.num_edges(), view.num_sources(), view.num_targets()), Dims(500, 40, 40));
}

TEST(Graph, RefusesAViewThatLeadsOutsideAnArray) {
  const std::vector<Array> good = copies_of(Graph(view_of(triangle().edge_index), 3));
  const Array x = floats({1, 2, 4});
  for (std::size_t i = 0; i < good.size(); ++i) {
    SCOPED_TRACE(i);
    const auto with = [&](const Array& bad) {
      std::vector<Array> arrays = good;
      arrays[i] = bad;
      return [=] { results_through(arrays, x, x); };
    };
    const bool are_offsets = i % 3 == 0;
    for (std::int64_t at = 0; at < good[i].size(); ++at) {
      for (const Number value : {-1, are_offsets ? 4 : 3, int{kInt32Max}}) {
        EXPECT_THROW(with(good[i].with(at, value))(), Error) << value << " at " << at;
      }
    }
    EXPECT_TRUE(throws(with(good[i].converted(kInt64)), kInvalidDType));
    EXPECT_TRUE(throws(with(good[i].rows(0, are_offsets ? 0 : 2)), kInvalidShape));
  }
}

TEST(Aggregate, RefusesAReducerThatItLacks) {
  const Array x = floats({1, 2, 4});
  for (const Reduce reduce : {kCount, kArgMax, static_cast<Reduce>(99)}) {
    EXPECT_TRUE(is_refused(triangle().aggregate(x, x, reduce), kInvalidValue, {"reduce"}));
    EXPECT_TRUE(is_refused(triangle().backward(x, x, x, reduce), kInvalidValue, {"reduce"}));
    EXPECT_TRUE(
        is_refused(triangle().weight_backward(x, x, false, reduce), kInvalidValue, {"reduce"}));
  }
}

TEST(Aggregate, IsRightForRandomArguments) {
  EXPECT_TRUE(is_right_for_seeds(2 * kRounds, [](Random& random) {
    const Messages m(random);
    const Array x = random.awkward_values(m.dtype, m.x.shape());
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
    return m.on.backward(random.seldom_special(m.grad, {kSubnormal}), m.x, m.weight, m.reduce);
  }));
}

TEST(Aggregate, HasTheRightGradientForRandomWeights) {
  EXPECT_TRUE(is_right_for_seeds(kRounds, [](Random& random) {
    const Messages m(random);
    const Array grad = random.seldom_special(m.grad);
    return m.on.weight_backward(grad, random.seldom_special(m.x), m.per_head, m.reduce);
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

  TestCall without_index = on.backward(x, x, none, kMax);
  without_index.inputs.erase("index");
  EXPECT_TRUE(is_refused(without_index, kInvalidValue, {"index"}));
  TestCall needless_index = on.backward(x, x, none, kSum);
  needless_index.inputs.emplace("index", x.converted(kInt64));
  EXPECT_TRUE(is_refused(needless_index, kInvalidValue, {"index", "sum"}));
}

}  // namespace
}  // namespace segbin::test
