#include "support/stress_calls.h"

#include <algorithm>
#include <cstddef>
#include <functional>
#include <map>
#include <memory_resource>
#include <optional>
#include <string>
#include <utility>

#include "segbin/segbin.h"
#include "support/bin_calls.h"
#include "support/graph_calls.h"
#include "support/random.h"
#include "support/samples.h"
#include "support/segment_calls.h"

namespace segbin::test {
namespace {

using Inputs = std::map<std::string, Array>;

/// Makes an object of the library from a call's inputs.
template <typename T>
using Maker = std::function<T(const Views&, const Context&)>;

SsdScanInputs scan_inputs(const Views& views) {
  return {*views["x"], *views["dt"],           *views["A"],     *views["B"], *views["C"],
          views["D"],  views["initial_state"], views["seq_idx"]};
}

/// `out` receives the first result, and the library allocates the others.
TestCall scan(Random& random, std::int64_t tokens, std::int64_t channels) {
  const auto values = [&](const Dims& shape) { return random.uniform(kFloat32, shape, 0, 1); };
  const Array grouped = values({2, tokens, 1, 3});
  TestCall call("ssd_scan", Family::kExp,
                {{"x", values({2, tokens, 2, channels})},
                 {"dt", values({2, tokens, 2})},
                 {"A", floats({-0.5, -1})},
                 {"B", grouped},
                 {"C", grouped},
                 {"D", values({2})},
                 {"initial_state", values({2, 2, channels, 3})},
                 {"seq_idx", random.ids(kInt32, {2, tokens}, 4, Ids::kSorted)}});
  call.run = [](const Views& views, const Context& context) {
    return ssd_scan(scan_inputs(views), {true, views.out}, context).y;
  };
  call.plan = [](const Views& views, const Context& context) {
    return plan_ssd_scan(scan_inputs(views), {true, views.out}, context);
  };
  return call;
}

/// `out` receives the gradient of `B`, which is a sum over tasks.
TestCall scan_backward(TestCall call) {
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
TestCall comparison(const Array& actual, const Array& golden) {
  TestCall call("compare", Family::kExp, {{"actual", actual}, {"golden", golden}});
  call.run = [](const Views& views, const Context& context) {
    Tensor mean = views.out ? Tensor(*views.out) : Tensor(kFloat64, {1});
    mean.values<double>()[0] = compare(*views["actual"], *views["golden"], {}, context).mere;
    return mean;
  };
  call.plan = [](const Views&, const Context&) { return Plan{kFloat64, {1}, 0}; };
  return call;
}

/// Gives the error of each element.
TestCall element_errors(TestCall call) {
  call.run = [](const Views& views, const Context& context) {
    Tensor errors = views.out ? Tensor(*views.out) : Tensor(kFloat64, views["actual"]->shape());
    compare(*views["actual"], *views["golden"], {.errors = errors}, context);
    return errors;
  };
  call.plan = [](const Views& views, const Context&) {
    return Plan{kFloat64, views["actual"]->shape(), 0};
  };
  return call;
}

/// Has the edges among its inputs, where `OnGraph` keeps them to itself.
TestCall graph_making(const Array& x, Inputs inputs, const Maker<Graph>& make) {
  inputs.emplace("x", x);
  TestCall call("Graph", Family::kGraph, std::move(inputs));
  const auto calling = [&](auto* function) {
    return [=](const Views& views, const Context& context) {
      return function(*views["x"], make(views, threads_of(context)), {.out = views.out}, context);
    };
  };
  call.run = calling(aggregate);
  call.plan = calling(plan_aggregate);
  call.can_do_without_scratch = true;
  return call;
}

/// The same for the ids of a `Segments`.
TestCall segments_making(const Array& data, Inputs inputs, const Maker<Segments>& make) {
  inputs.emplace("data", data);
  TestCall call("Segments", Family::kReduce, std::move(inputs));
  call.run = [=](const Views& views, const Context& context) {
    return segment_max(*views["data"], make(views, threads_of(context)), {.out = views.out},
                       context);
  };
  call.plan = [=](const Views& views, const Context& context) {
    return plan_segment_reduce(*views["data"], make(views, threads_of(context)),
                               {.reduce = Reduce::kMax, .out = views.out}, context);
  };
  call.can_do_without_scratch = true;
  return call;
}

/// The same for the edges of a `Bins`.
TestCall bins_making(const Array& x, Inputs inputs, const Maker<Bins>& make) {
  inputs.emplace("x", x);
  TestCall call("Bins", Family::kExp, std::move(inputs));
  const auto calling = [&](auto* function) {
    return [=](const Views& views, const Context& context) {
      return function(*views["x"], make(views, context), {views.out}, context);
    };
  };
  call.run = calling(bin_ids);
  call.plan = calling(plan_bin_ids);
  return call;
}

/// Gives the number, in a dense `out`.
TestCall inference(const Array& ids) {
  TestCall call("infer_num_segments", Family::kExp, {{"segment_ids", ids}});
  call.run = [](const Views& views, const Context& context) {
    Tensor count = views.out ? Tensor(*views.out) : Tensor(kInt64, {1});
    count.values<std::int64_t>()[0] = infer_num_segments(*views["segment_ids"], context);
    return count;
  };
  call.plan = [](const Views&, const Context&) { return Plan{kInt64, {1}, 0}; };
  return call;
}

/// For a function that takes no `out`.
template <typename T>
Tensor copied_to(const std::optional<MutableTensorView>& out, const Tensor& result) {
  if (out) std::ranges::copy(result.values<T>(), out->values<T>().begin());
  return out ? Tensor(*out) : result;
}

/// For floats, into a dense `out`.
TestCall range_finding(const Array& a) {
  TestCall call("value_range", Family::kExp, {{"a", a}});
  call.run = [](const Views& views, const Context& context) {
    return copied_to<double>(views.out, value_range(*views["a"], context));
  };
  call.plan = [](const Views& views, const Context&) {
    return Plan{kFloat64, {views["a"]->size() > 0 ? 2 : 0}, 0};
  };
  return call;
}

/// Gives the ids, in a dense `out`.
TestCall factorization(const Array& keys, bool sort) {
  TestCall call("factorize", Family::kExp, {{"keys", keys}});
  call.run = [sort](const Views& views, const Context& context) {
    return copied_to<std::int64_t>(views.out, factorize(*views["keys"], {sort}, context).ids);
  };
  call.plan = [](const Views& views, const Context& context) {
    return plan_factorize(*views["keys"], {}, context);
  };
  return call;
}

/// Groups in the caller's memory, and gives the `size` numbers that `list` does, in a dense `out`.
TestCall listing(const ByIds& by, Tensor (Segments::*list)() const, std::int64_t size) {
  TestCall call("Segments", Family::kExp, {{"given", by.offsets.value_or(by.ids)}});
  call.run = [=](const Views& views, const Context& context) {
    const Tensor offsets(kInt32, {by.count + 1});
    const Tensor ids(kInt32, by.ids.shape());
    const Tensor order(kInt32, by.ids.shape());
    const Segments segments =
        by.offsets ? Segments::from_offsets_into(*views["given"], offsets, threads_of(context))
                   : Segments::from_ids_into(*views["given"], {offsets, ids, order},
                                             OutOfRange::kRaise, threads_of(context));
    return copied_to<std::int64_t>(views.out, (segments.*list)());
  };
  call.plan = [=](const Views&, const Context&) { return Plan{kInt64, {size}, 0}; };
  return call;
}

/// `out` receives the `index`.
TestCall locating(const ByIds& by, const Array& data, Reduce reduce) {
  TestCall call = by.reduce(data, {reduce});
  const Dims shape = by.result_shape(data.shape());
  call.run = [=, count = by.count](const Views& views, const Context& context) {
    Tensor index = views.out ? Tensor(*views.out) : Tensor(kInt64, shape);
    segment_reduce(*views["data"], *views["segment_ids"], count, {.reduce = reduce, .index = index},
                   context);
    return index;
  };
  call.plan = by.index_of(call, {reduce}).plan;
  call.expected = nullptr;
  return call;
}

/// For float32, into a dense `out`. To put `out` among the options would copy their list.
TestCall quantiles(const ByIds& by, const Array& data) {
  TestCall call("segment_reduce", Family::kReduce, {{"data", data}, {"segment_ids", by.ids}});
  const SegmentReduceOptions options{.reduce = Reduce::kQuantile, .q = std::vector{0.9, 0.0, 0.5}};
  call.run = [=, count = by.count](const Views& views, const Context& context) {
    return copied_to<float>(
        views.out, segment_reduce(*views["data"], *views["segment_ids"], count, options, context));
  };
  call.plan = [=, count = by.count](const Views& views, const Context& context) {
    return plan_segment_reduce(*views["data"], *views["segment_ids"], count, options, context);
  };
  return call;
}

/// A partial result whose lists lie on the stack, as some tests make the heap fail.
class Fields {
 public:
  Fields(const std::vector<DType>& dtypes, const Dims& shape) {
    tensors_.reserve(dtypes.size());
    for (const DType dtype : dtypes) tensors_.emplace_back(dtype, shape);
    writable.assign(tensors_.begin(), tensors_.end());
    read_only.assign(tensors_.begin(), tensors_.end());
  }

 private:
  std::byte room_[16 << 10];
  std::pmr::monotonic_buffer_resource stack_{room_, sizeof(room_),
                                             std::pmr::null_memory_resource()};
  std::pmr::vector<Tensor> tensors_{&stack_};

 public:
  std::pmr::vector<MutableTensorView> writable{&stack_};
  std::pmr::vector<TensorView> read_only{&stack_};
};

/// Adds the piece to each of two partial results, merges them and finishes. Without ids, the piece
/// is of a `dense_bincount`. A `Combiner` has no plans, so it gets no workspace.
TestCall combining(const Combiner& combiner, const Dims& shape, Inputs piece) {
  TestCall call("Combiner", Family::kReduce, std::move(piece));
  call.run = [=, dtypes = combiner.field_dtypes()](const Views& views, const Context& context) {
    const Context own = threads_of(context);
    const Fields both[] = {{dtypes, shape}, {dtypes, shape}};
    for (const Fields& fields : both) {
      combiner.start(fields.writable, own);
      if (const std::optional<TensorView> ids = views["segment_ids"]) {
        combiner.add(fields.writable, *views["data"], *ids, {}, own);
      } else {
        combiner.add_dense_bincount(fields.writable, *views["input"], std::nullopt, own);
      }
    }
    combiner.merge(both[0].writable, both[1].read_only, own);
    return combiner.finish(both[0].read_only, views.out, own);
  };
  call.plan = [=](const Views&, const Context&) { return Plan{combiner.result_dtype(), shape, 0}; };
  return call;
}

/// Each way to make a `Graph`, with a node for each row of `x`.
std::vector<TestCall> graph_makings(Random& random, const Array& x) {
  const std::int64_t nodes = x.shape()[0];
  const Array edges = random.ids(kInt32, {2, nodes}, nodes);
  const Inputs bags{{"sources", random.ids(kInt16, {nodes}, nodes)},
                    {"offsets", random.offsets(nodes, nodes).with(0, 0)}};
  const Maker<Graph> from_bags = [=](const Views& views, const Context& context) {
    return Graph::from_offsets(*views["sources"], *views["offsets"], nodes, {.ignore = 1}, context);
  };
  const Graph graph(view_of(edges), nodes, {.threads = 1});
  const Graph::Grouping& kept = graph.arrays().by_target;
  return {
      graph_making(x, {{"edge_index", edges}},
                   [=](const Views& views, const Context& context) {
                     return Graph(*views["edge_index"], nodes, context);
                   }),
      graph_making(x, {{"edge_index", random.sprinkle(edges, {-1}, 5)}},
                   [=](const Views& views, const Context& context) {
                     return Graph::from_edges(*views["edge_index"], nodes, nodes, OutOfRange::kDrop,
                                              context)
                         .reversed(nullptr, context);
                   }),
      graph_making(x, bags, from_bags),
      graph_making(x, bags,
                   [=](const Views& views, const Context& context) {
                     Tensor used(kInt64, {0});
                     return from_bags(views, context).reversed(&used, context);
                   }),
      graph_making(
          x,
          {{"offsets", to_array(kept.offsets)},
           {"order", to_array(kept.order)},
           {"neighbours", to_array(kept.neighbours)}},
          [](const Views& views, const Context&) {
            const Graph::Grouping both{*views["offsets"], *views["order"], *views["neighbours"]};
            return Graph::view_of({both, both});
          })};
}

/// Each way to make a `Segments`, and each list that it gives.
std::vector<TestCall> segments_makings(Random& random, const ByIds& by, const Array& data) {
  const Array offsets = random.offsets(by.count, by.ids.size());
  const Segments segments(view_of(by.ids), by.count, OutOfRange::kRaise, {.threads = 1});
  const Segments::Arrays& kept = segments.arrays();
  return {segments_making(data, {{"segment_ids", by.ids}},
                          [count = by.count](const Views& views, const Context& context) {
                            return Segments(*views["segment_ids"], count, OutOfRange::kRaise,
                                            context);
                          }),
          segments_making(data, {{"offsets", offsets}},
                          [](const Views& views, const Context& context) {
                            return Segments::from_offsets(*views["offsets"], context);
                          }),
          segments_making(data,
                          {{"offsets", to_array(kept.offsets)},
                           {"segment_ids", to_array(segments.segment_ids())},
                           {"order", to_array(segments.order()).converted(kInt32)}},
                          [](const Views& views, const Context& context) {
                            return Segments::view_of(
                                {*views["offsets"], views["segment_ids"], views["order"]}, context);
                          }),
          listing(by, &Segments::order, by.ids.size()),
          listing(by, &Segments::offsets, by.count + 1),
          listing(ByIds::of_offsets(offsets, by.ids.shape()), &Segments::counts, by.count)};
}

/// The options that have code of their own, and the classes. `x` is a matrix of float32.
std::vector<TestCall> further_calls(Random& random, const ByIds& by, const Array& x) {
  const Dims& shape = x.shape();
  const Array edges = to_array(Bins::equal(by.count, -2, 2).edges());
  const ByBins line{x.reshaped({1, shape[0], shape[1]}), {edges}};
  const Inputs piece{{"data", x}, {"segment_ids", by.ids}};
  const auto in_pieces = [&](const SegmentReduceOptions& options) {
    return combining(Combiner::for_segment_reduce(kFloat32, options), by.result_shape(shape),
                     piece);
  };
  return {
      by.reduce(random.sprinkle(x, {kNaN}, 4),
                {.reduce = Reduce::kSum, .skip_nan = true, .missing = random.mask(kUInt8, shape)}),
      locating(by, x, Reduce::kLast),
      quantiles(by, x),
      Bincount{.x = random.ids(kInt16, shape, 9), .weights = x, .length = 9, .exact = true},
      line.count({.x = x, .weights = x, .exact = true}),
      bins_making(x, {{"edges", edges}},
                  [](const Views& views, const Context&) { return Bins(*views["edges"]); }),
      bins_making(
          x, {},
          [count = by.count](const Views&, const Context&) { return Bins::equal(count, -2, 2); }),
      in_pieces({.reduce = Reduce::kArgMax}),
      in_pieces({.reduce = Reduce::kVar, .fill = 0.0, .skip_nan = true}),
      in_pieces({.exact = true}),
      combining(Combiner::for_dense_bincount(false, false), {by.count}, {{"input", by.ids}})};
}

}  // namespace

std::vector<TestCall> calls_of_size(std::int64_t rows, std::int64_t width) {
  Random random(rows);
  const Array x = random.uniform(kFloat32, {rows, width}, -3, 3);
  const Array ids = random.ids(kInt64, {rows}, rows / 3 + 1);
  std::vector<TestCall> calls = sample_calls(rows, width);
  std::erase_if(calls, [](const TestCall& call) { return call.out.has_value(); });
  calls.push_back(scan(random, std::min<std::int64_t>(rows, 300), width));
  calls.push_back(scan_backward(calls.back()));
  calls.push_back(comparison(x.converted(kFloat16), x));
  calls.push_back(element_errors(calls.back()));
  const ByIds by{ids, rows / 3 + 1};
  for (const std::vector<TestCall>& more :
       {graph_makings(random, x), segments_makings(random, by, x), further_calls(random, by, x)}) {
    calls.insert(calls.end(), more.begin(), more.end());
  }
  calls.push_back(inference(ids));
  calls.push_back(range_finding(x));
  calls.push_back(factorization(ids, false));
  calls.push_back(factorization(random.ids(kInt16, {rows, width}, 3), true));
  std::transform(calls.begin(), calls.end(), calls.begin(), with_out);
  return calls;
}

std::vector<TestCall> calls_on_every_path() {
  constexpr std::int64_t kRows = 100'000;
  Random random;
  const Array ids = random.ids(kInt32, {kRows}, 7);
  const Array x = random.values(kFloat64, {kRows});
  std::vector<TestCall> calls = calls_of_size(1500, 5);
  calls.emplace_back(SegmentSum{.data = x, .ids = ids, .segments = 7, .precise = true});
  calls.emplace_back(Bincount{.x = ids, .weights = x, .length = 7});
  calls.emplace_back(
      SegmentSum{random.values(kFloat32, {600, 128}), random.ids(kInt32, {600}, 200), 200});
  std::transform(calls.begin(), calls.end(), calls.begin(), with_out);
  return calls;
}

}  // namespace segbin::test
