#include "support/samples.h"

#include <algorithm>

#include "segbin/segbin.h"
#include "support/bin_calls.h"
#include "support/graph_calls.h"
#include "support/random.h"
#include "support/segment_calls.h"

namespace segbin::test {

std::vector<TestCall> sample_calls(std::int64_t rows, std::int64_t width) {
  Random random(rows);
  const std::int64_t heads = width % 3 == 0 ? 3 : 1;
  const std::int64_t count = rows / 5 + 1;
  const std::int64_t side = std::min<std::int64_t>(rows, 37);
  const Dims shape{rows, heads, width / heads};
  const Dims batch{heads, width / heads, rows};
  const Dims column{rows * width};
  const Dims matrices{heads, 2, side, side};
  const Array x = random.uniform(kFloat32, shape, -3, 3);
  const Array half = random.uniform(kFloat16, shape, 0, 1);
  const Array bytes = random.values(kUInt8, batch);
  const Array weight = random.values(kFloat32, {2 * rows, heads});
  const ByIds by{random.ids(kInt16, {rows}, count), count};
  const ByIds by_last{.ids = by.ids, .count = count, .axis = -1};
  const ByIds by_own{.ids = random.ids(kInt64, with_last(shape, 1), count), .count = count};
  const ByIds prepared{.ids = by.ids, .count = count, .given = Given::kSegments};
  const OnGraph on{random.ids(kInt32, {2, 2 * rows}, rows), rows, rows};

  std::vector<TestCall> calls{
      SegmentSum{random.values(kFloat32, column), random.ids(kInt64, column, count), count},
      SegmentSum{x, random.ids(kInt32, {rows}, count), count},
      SegmentSum{half, random.ids(kUInt16, {rows}, count), count},
      SegmentSum{.data = random.values(kInt32, shape),
                 .ids = random.ids(kInt8, {rows}, count),
                 .segments = count,
                 .out = random.values(kInt64, with_first(shape, count)),
                 .accumulate = true},
      SegmentSum{.data = random.values(kBFloat16, {rows * width, 2}),
                 .ids = random.ids(kInt32, column, 9),
                 .segments = 8,
                 .precise = true,
                 .drop = true},
      SegmentSum{.data = x.reshaped(batch), .ids = by.ids, .segments = count, .axis = -1},
      SegmentSum{x, by_own.ids, count},
      Bincount{random.ids(kInt32, column, 300)},
      Bincount{bytes},
      Bincount{.x = random.ids(kInt16, batch, count),
               .weights = random.values(kFloat64, batch),
               .length = count,
               .mask = random.mask(kBool, batch)},
      Bincount{.x = random.ids(kUInt8, batch, count),
               .weights = random.values(kInt16, batch),
               .out = random.uniform(kInt32, with_last(batch, count), 0, 1000),
               .accumulate = true},
      Bincount{
          .x = random.ids(kInt32, shape, count), .weights = x, .length = count, .axis = {0, 2}},
      DenseBincount{random.uniform(kInt64, {width, rows}, -40, 40), 33,
                    random.values(kFloat32, {rows, width})},
      DenseBincount{random.uniform(kInt32, {width, rows}, -9, 9), 7},
      ConfusionMatrix{random.ids(kUInt8, batch, 12), random.ids(kInt64, batch, 11), 11, 11},
      ByteHistogram{random.values(kUInt8, {width, 8 * rows})},
      ByteHistogram{bytes, random.mask(kUInt8, batch)},
      ExpSegsum{random.uniform(kFloat32, {heads, 2, side}, -1, 0.2)},
      ExpSegsum{random.uniform(kBFloat16, {heads, side}, -1, 0.2)},
      ExpSegsum{random.uniform(kFloat64, {std::min<std::int64_t>(rows, 70)}, -1, 0.2)},
      ExpSegsumBackward{random.values(kFloat32, matrices),
                        random.uniform(kFloat32, matrices, 0, 1)},
      ExpSegsumBackward{random.values(kFloat16, matrices),
                        random.uniform(kFloat16, matrices, 0, 1)},
      by.by_name(half, {Reduce::kMean}),
      by_last.by_name(half.reshaped(batch), {Reduce::kMin, 0.1}),
      by_own.by_name(x, {Reduce::kMax}),
      by.beside({Reduce::kMedian, Reduce::kMax, Reduce::kCount}, x,
                {.reduce = Reduce::kStd, .skip_nan = true, .mask = random.mask(kBool, x.shape())}),
      by.reduce_backward(x.rows(0, count), x, Reduce::kMax),
      by_own.reduce_backward(half.rows(0, count), half, Reduce::kMean),
      by.softmax(x),
      by_own.softmax(half),
      by.softmax_backward(half, half),
      prepared.softmax_backward(x, x),
      on.aggregate(x, weight, Reduce::kSum),
      on.aggregate(half, random.values(kFloat32, {2 * rows}), Reduce::kMax),
      on.backward(half, half, weight, Reduce::kMax),
      on.backward(x, x, weight, Reduce::kMean),
      on.weight_backward(x, x, true, Reduce::kMin),
      on.weight_backward(x, x, false, Reduce::kSum),
  };
  const std::vector<Array> edges{floats({-2, -1, 0, 1, 2}), ints({-2, 0, 0, 1, 3})};
  const ByBins line{random.uniform(kFloat64, {1, width, rows}, -3, 3), {edges[0]}, -1};
  const ByBins plane{random.uniform(kFloat32, {2, rows}, -3, 3), edges};
  calls.insert(calls.end(),
               {line.count(), line.ids(),
                plane.count({.x = bytes, .weights = random.values(kFloat32, {rows})}),
                plane.reduce(x, {Reduce::kMean}), plane.beside(Reduce::kMax, x, {Reduce::kStd})});
  calls.insert(calls.end(),
               {by.by_name(x, {.reduce = Reduce::kSum, .exact = true}),
                by_own.reduce(x.converted(kFloat64), {.reduce = Reduce::kMean, .exact = true})});
  for (const ReducerReference& reducer : reducer_references()) {
    calls.push_back(by.reduce(x, {reducer.reduce}));
  }
  return calls;
}

}  // namespace segbin::test
