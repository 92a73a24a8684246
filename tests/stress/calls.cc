#include "stress/calls.h"

#include <algorithm>
#include <optional>

#include "segbin/segbin.h"
#include "support/group_calls.h"
#include "support/random.h"

namespace segbin::test {
namespace {

SsdScanInputs scan_inputs(const Views& views) {
  return {*views["x"], *views["dt"], *views["A"],           *views["B"],
          *views["C"], views["D"],   views["initial_state"]};
}

/// `out` receives the first result, and the library allocates the others.
Call scan(Random& random, std::int64_t tokens, std::int64_t channels) {
  const auto values = [&](const Dims& shape) { return random.uniform(kFloat32, shape, 0, 1); };
  const Array grouped = values({2, tokens, 1, 3});
  Call call("ssd_scan", Family::kExp,
            {{"x", values({2, tokens, 2, channels})},
             {"dt", values({2, tokens, 2})},
             {"A", floats({-0.5, -1})},
             {"B", grouped},
             {"C", grouped},
             {"D", values({2})},
             {"initial_state", values({2, 2, channels, 3})}});
  call.run = [](const Views& views, const Context& context) {
    return ssd_scan(scan_inputs(views), {true, views.out}, context).y;
  };
  call.plan = [](const Views& views, const Context& context) {
    return plan_ssd_scan(scan_inputs(views), {true, views.out}, context);
  };
  return call;
}

/// `out` receives the gradient of `B`, which is a sum over tasks.
Call scan_backward(Call call) {
  call.name = "ssd_scan_backward";
  call.run = [](const Views& views, const Context& context) {
    return ssd_scan_backward(*views["x"], scan_inputs(views), {.out = {.B = views.out}}, context).B;
  };
  call.plan = [](const Views& views, const Context& context) {
    return plan_ssd_scan_backward(*views["x"], scan_inputs(views), {}, context);
  };
  return call;
}

/// Gives the mean error, in a dense `out`.
Call comparison(const Array& actual, const Array& golden) {
  Call call("compare", Family::kExp, {{"actual", actual}, {"golden", golden}});
  call.run = [](const Views& views, const Context& context) {
    Tensor mean = views.out ? Tensor(*views.out) : Tensor(kFloat64, {1});
    mean.values<double>()[0] = compare(*views["actual"], *views["golden"], {}, context).mere;
    return mean;
  };
  call.plan = [](const Views&, const Context&) { return Plan{kFloat64, {1}, 0}; };
  return call;
}

/// Has the edges among its inputs, where `OnGraph` keeps them to itself.
Call graph_making(const OnGraph& on, const Array& x) {
  Call call("Graph", Family::kGroups, {{"edge_index", on.edge_index}, {"x", x}});
  call.run = [nodes = on.sources](const Views& views, const Context& context) {
    const Graph graph(*views["edge_index"], nodes, {.threads = context.threads});
    return aggregate(*views["x"], graph, {.out = views.out}, context);
  };
  call.plan = on.aggregate(x, std::nullopt, Reduce::kSum).plan;
  return call;
}

void give_each_an_out(std::vector<Call>& calls) {
  for (Call& call : calls) {
    const Array result = call.result({.threads = 1});
    call.out = Array(result.dtype(), result.shape(), 77);
  }
}

}  // namespace

std::vector<Call> calls_of_size(std::int64_t rows, std::int64_t width) {
  Random random(rows);
  const Dims shape{rows, width};
  const Dims batch{width, rows};
  const std::int64_t count = rows / 3 + 1;
  const std::int64_t side = std::min<std::int64_t>(rows, 70);
  const Array x = random.uniform(kFloat32, shape, -3, 3);
  const Array half = random.uniform(kFloat16, shape, 0, 1);
  const Array ids = random.ids(kInt64, {rows}, count);
  const Array bins = random.ids(kInt32, batch, count);
  const Array bytes = random.values(kUInt8, batch);
  const Array mask = random.mask(kBool, batch);
  const Array matrices = random.uniform(kFloat32, {width, side, side}, 0, 1);
  const Array weight = random.values(kFloat32, {rows});
  const Segmented by{random.ids(kInt16, {rows}, count), count};
  const Segmented prepared{.ids = ids, .count = count, .prepared = true};
  const OnGraph on{random.ids(kInt32, {2, rows}, rows), rows, rows};
  const Call forward_scan = scan(random, std::min<std::int64_t>(rows, 300), width);

  std::vector<Call> calls{
      SegmentSum{x, ids, count},
      SegmentSum{.data = half, .ids = ids, .segments = count, .precise = true},
      SegmentSum{random.values(kInt32, shape), ids, count},
      Bincount{bytes},
      Bincount{.x = bins, .weights = x.reshaped(batch), .length = count, .mask = mask},
      Bincount{.x = bins, .weights = bytes, .length = count},
      DenseBincount{random.uniform(kInt64, batch, -9, 9), 7},
      ConfusionMatrix{random.ids(kUInt8, batch, 12), random.ids(kInt64, batch, 11), 11, 11},
      ByteHistogram{bytes},
      ByteHistogram{bytes, mask},
      ExpSegsum{random.uniform(kFloat32, {width, side}, -1, 0.2)},
      ExpSegsum{random.uniform(kBFloat16, {width, side}, -1, 0.2)},
      ExpSegsumBackward{matrices, matrices},
      by.reduce(half, Reduce::kMean),
      prepared.reduce(x, Reduce::kMax),
      by.reduce_backward(random.values(kFloat32, {count, width}), x, Reduce::kMin),
      by.softmax(x),
      prepared.softmax_backward(half, half),
      graph_making(on, x),
      on.aggregate(half, weight, Reduce::kMax),
      on.backward(x, x, weight, Reduce::kMean),
      on.weight_backward(x, x, false, Reduce::kSum),
      forward_scan,
      scan_backward(forward_scan),
      comparison(half, x),
  };
  give_each_an_out(calls);
  return calls;
}

std::vector<Call> calls_on_every_path() {
  constexpr std::int64_t kRows = 100'000;
  Random random;
  const Array ids = random.ids(kInt32, {kRows}, 7);
  const Array x = random.values(kFloat64, {kRows});
  std::vector<Call> calls = calls_of_size(1500, 5);
  calls.emplace_back(SegmentSum{.data = x, .ids = ids, .segments = 7, .precise = true});
  calls.emplace_back(Bincount{.x = ids, .weights = x, .length = 7});
  calls.emplace_back(
      SegmentSum{random.values(kFloat32, {600, 128}), random.ids(kInt32, {600}, 200), 200});
  give_each_an_out(calls);
  return calls;
}

}  // namespace segbin::test
