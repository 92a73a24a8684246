#include "support/samples.h"

#include "support/group_calls.h"
#include "support/random.h"

namespace segbin::test {

std::vector<Call> sample_calls() {
  Random random;
  const Dims batch{2, 3, 700};
  const Dims matrices{2, 3, 21, 21};
  const Dims rows{90, 3, 7};
  const Segmented by{random.ids(kInt16, {90}, 20), 20};
  const OnGraph on{random.ids(kInt32, {2, 400}, 90), 90, 90};
  const Array x = random.uniform(kFloat32, rows, -3, 3);
  const Array half = random.uniform(kFloat16, rows, 0, 1);
  const Array weight = random.values(kFloat32, {400, 3});
  return {
      SegmentSum{random.values(kFloat32, {5000}), random.ids(kInt64, {5000}, 40), 40},
      SegmentSum{random.values(kFloat32, {150, 70}), random.ids(kInt32, {150}, 19), 19},
      SegmentSum{random.values(kFloat16, {90, 5, 9}), random.ids(kUInt16, {90}, 7), 7},
      SegmentSum{.data = random.values(kInt32, {900, 3}),
                 .ids = random.ids(kInt8, {900}, 30),
                 .segments = 30,
                 .out = random.values(kInt64, {30, 3}),
                 .accumulate = true},
      SegmentSum{.data = random.values(kBFloat16, {3000, 2}),
                 .ids = random.ids(kInt32, {3000}, 9),
                 .segments = 8,
                 .precise = true,
                 .drop = true},
      Bincount{random.ids(kInt32, {9000}, 300)},
      Bincount{.x = random.ids(kInt16, batch, 50),
               .weights = random.values(kFloat64, batch),
               .length = 50,
               .mask = random.mask(kBool, batch)},
      Bincount{.x = random.ids(kUInt8, batch, 20),
               .weights = random.values(kInt16, batch),
               .out = random.uniform(kInt32, {2, 3, 20}, 0, 1000),
               .accumulate = true},
      DenseBincount{random.uniform(kInt64, {12, 300}, -40, 40), 33,
                    random.values(kFloat32, {300, 12})},
      ConfusionMatrix{random.ids(kUInt8, batch, 12), random.ids(kInt64, batch, 11), 11, 11},
      ByteHistogram{random.values(kUInt8, {30, 1100})},
      ByteHistogram{random.values(kUInt8, batch), random.mask(kUInt8, batch)},
      ExpSegsum{random.uniform(kFloat32, {2, 2, 37}, -1, 0.2)},
      ExpSegsum{random.uniform(kBFloat16, {3, 35}, -1, 0.2)},
      ExpSegsum{random.uniform(kFloat64, {70}, -1, 0.2)},
      ExpSegsumBackward{random.values(kFloat32, matrices),
                        random.uniform(kFloat32, matrices, 0, 1)},
      ExpSegsumBackward{random.values(kFloat16, matrices),
                        random.uniform(kFloat16, matrices, 0, 1)},
      by.reduce(x, Reduce::kMean),
      by.reduce(half, Reduce::kMin, 0.1),
      by.reduce_backward(x.rows(0, 20), x, Reduce::kMax),
      by.softmax(x),
      by.softmax_backward(half, half),
      on.aggregate(x, weight, Reduce::kSum),
      on.backward(half, half, weight, Reduce::kMax),
      on.weight_backward(x, x, true, Reduce::kMin),
  };
}

}  // namespace segbin::test
