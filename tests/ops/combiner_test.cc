#include "segbin/combiner.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <list>
#include <vector>

#include "segbin/segbin.h"
#include "support/checks.h"
#include "support/segment_calls.h"

namespace segbin::test {
namespace {

using enum Reduce;

/// The fields of a partial result, started from dirty memory.
class Fields {
 public:
  Fields(const Combiner& combiner, const Dims& shape, const Layout& layout = {}) {
    for (const DType dtype : combiner.field_dtypes()) {
      views_.push_back(arrays_.emplace_back(Array(dtype, shape, 77), layout, Edge::kEnd).view());
    }
    combiner.start(views_);
  }

  Partial partial() const { return views_; }
  std::vector<TensorView> read_only() const { return {views_.begin(), views_.end()}; }

  std::vector<Array> load() const {
    std::vector<Array> fields;
    for (const PlacedArray& array : arrays_) fields.push_back(array.load());
    return fields;
  }

 private:
  std::list<PlacedArray> arrays_;
  std::vector<MutableTensorView> views_;
};

MutableTensorView slice(const TensorView& view, int axis, std::int64_t begin, std::int64_t end) {
  Dims shape = view.shape();
  shape[axis] = end - begin;
  auto* origin = static_cast<std::byte*>(const_cast<void*>(view.data()));
  if (view.size() > 0) origin += begin * view.byte_strides()[axis];
  return MutableTensorView::from_byte_strides(origin, view.dtype(), shape, view.byte_strides());
}

/// From 0 to `size`, with some pieces empty.
std::vector<std::int64_t> any_cuts(Random& random, std::int64_t size) {
  std::vector<std::int64_t> cuts{0, size};
  while (!random.one_in(3)) cuts.push_back(random.between(0, size));
  std::sort(cuts.begin(), cuts.end());
  return cuts;
}

std::vector<Reduce> merging_reductions() {
  std::vector<Reduce> found;
  std::ranges::copy_if(all_reductions(), std::back_inserter(found), can_merge);
  return found;
}

/// A call of `segment_reduce`, cut along the first of its axes.
struct Pieces {
  /// Merged pieces come in another order, so their values are few and small powers of two.
  Pieces(Random& random, bool will_merge)
      : reduction{.reduce = random.pick(merging_reductions()), .precise = random.one_in(3)} {
    const bool must_be_exact = will_merge || reduction.precise || reduction.reduce == kMean;
    Dims shape;
    do {
      shape = random.shape(random.between(1, 3), 5000);
      by.axis = random.axes(shape.size());
    } while (must_be_exact && element_count(reduced_shape(shape, by.axis)) > 120);
    const std::vector<bool> is_reduced = reduced_axes(by.axis, shape.size());
    axis = std::find(is_reduced.begin(), is_reduced.end(), true) - is_reduced.begin();
    cuts = any_cuts(random, shape[axis]);

    by.count = 1 + random.size(5000 / (element_count(result_shape(shape, by.axis, 1)) + 100));
    by.ids = random.any_ids(kInt32, random.ids_shape(shape, by.axis), by.count);
    by.ids = random.with_bad_ids(by.ids, by.count);
    const DType dtype = random.pick(kAllNumberTypes);
    const Number sign = is_float(dtype) || lowest(dtype) < 0 ? -1 : 0;
    data = must_be_exact ? random.sprinkle(Array(dtype, shape, 1), {2 * sign, sign, 2}, 2)
                         : random.values(dtype, shape);
    if (is_float(dtype) && random.one_in(3)) data = random.sprinkle(data, {kNaN, kInf, -kInf}, 30);
    reduction.dtype = random.pick(reference_of(reduction.reduce).result_dtypes(dtype));
    if (random.one_in(3)) reduction.fill = 1.0;
    reduction.skip_nan = random.one_in(3);
    if (random.one_in(3)) reduction.mask = random.mask(kBool, shape);
    reduction.ddof = random.pick({0, 1});
  }

  Combiner combiner() const {
    SegmentReduceOptions options = options_of(reduction);
    if (reduction.mask) options.mask = view_of(*reduction.mask);
    return Combiner::for_segment_reduce(data.dtype(), options);
  }

  std::size_t count() const { return cuts.size() - 1; }

  void add(std::size_t piece, const Fields& fields, const Context& context) const {
    const std::int64_t begin = cuts[piece];
    const std::int64_t end = cuts[piece + 1];
    TensorView ids = view_of(by.ids);
    const int ids_axis = ids.rank() == data.shape().size() ? axis : 0;
    if (ids.shape()[ids_axis] == data.shape()[axis]) ids = slice(ids, ids_axis, begin, end);
    const std::int64_t first = begin * element_count(reduced_shape(data.shape(), by.axis), 1);
    PieceOptions options{by.axis, first, OutOfRange::kDrop};
    if (reduction.mask) options.mask = slice(view_of(*reduction.mask), axis, begin, end);
    combiner().add(fields.partial(), slice(view_of(data), axis, begin, end), ids, options, context);
  }

  Reduction reduction;
  ByIds by{ints({}), 0};
  Array data = ints({});
  int axis;
  std::vector<std::int64_t> cuts;
};

/// `fill(pieces, fields, random, context)` must leave in `fields` what a single call gives.
template <typename Fill>
testing::AssertionResult gives_a_single_calls_bits(bool will_merge, const Fill& fill) {
  return holds_for_seeds(will_merge ? 100 : 120, [&](Random& random) {
    const Pieces pieces(random, will_merge);
    const TestCall whole = pieces.by.reduce(pieces.data, pieces.reduction);
    const Expected expected = whole.expected();
    const auto check = [&](const Config& config) {
      const Context context{.threads = config.threads};
      const Fields fields(pieces.combiner(), expected.low.shape(), random.layout());
      fill(pieces, fields, random, context);
      const Tensor result = pieces.combiner().finish(fields.read_only(), std::nullopt, context);
      if (pieces.combiner().result_dtype() != result.dtype()) {
        return testing::AssertionFailure() << "gave another dtype than it said";
      }
      return matches(to_array(result), expected)
             << " for " << name_of(pieces.reduction.reduce) << " of " << whole;
    };
    return on_every_config(Family::kReduce, check, Configs::kSample, pieces.data.size());
  });
}

TEST(Combiner, AddsRandomPiecesInOrder) {
  EXPECT_TRUE(gives_a_single_calls_bits(
      false, [](const Pieces& pieces, const Fields& fields, Random&, const Context& context) {
        for (std::size_t i = 0; i < pieces.count(); ++i) pieces.add(i, fields, context);
      }));
}

TEST(Combiner, MergesRandomPiecesInAnyOrder) {
  EXPECT_TRUE(gives_a_single_calls_bits(
      true, [](const Pieces& pieces, const Fields& fields, Random& random, const Context& context) {
        const std::size_t first = random.between(0, 9);
        for (std::size_t i = 0; i < pieces.count(); ++i) {
          const Fields own(pieces.combiner(), fields.partial()[0].shape(), random.layout());
          pieces.add((first + i) % pieces.count(), own, context);
          pieces.combiner().merge(fields.partial(), own.read_only(), context);
        }
      }));
}

TEST(Combiner, KeepsTheEarlierOfEqualExtremes) {
  const auto merged = [](Reduce reduce, std::int64_t first_position, std::int64_t later_position) {
    const Combiner combiner = Combiner::for_segment_reduce(kFloat32, {.reduce = reduce});
    const Fields first(combiner, {1});
    const Fields later(combiner, {1});
    combiner.add(first.partial(), std::vector{-0.F}, std::vector{0}, {0, first_position});
    combiner.add(later.partial(), std::vector{0.F}, std::vector{0}, {0, later_position});
    combiner.merge(first.partial(), later.read_only());
    return to_array(combiner.finish(first.read_only()));
  };
  EXPECT_TRUE(merged(kMax, 0, 1) == floats({-0.0}));
  EXPECT_TRUE(merged(kMin, 0, 1) == floats({-0.0}));
  EXPECT_TRUE(merged(kArgMax, 1LL << 40, 1LL << 41) == longs({0x1p40}));
  EXPECT_TRUE(merged(kArgMin, 1LL << 41, 1LL << 40) == longs({0x1p40}));
}

TEST(Combiner, RefusesWhatCannotMergeAndAMaskThatItWasNotMadeFor) {
  EXPECT_TRUE(throws([] { Combiner::for_segment_reduce(kFloat32, {.reduce = kMedian}); },
                     kInvalidValue, {"median", "pieces"}));
  const Combiner combiner = Combiner::for_segment_reduce(kInt32);
  const Fields fields(combiner, {1});
  const std::vector<int> zero{0};
  const Array mask(kBool, {1});
  EXPECT_TRUE(throws([&] { combiner.add(fields.partial(), zero, zero, {.mask = view_of(mask)}); },
                     kInvalidValue, {"mask"}));
}

TEST(Combiner, ThatWasMadeForAMaskKeepsTheNansOfAPieceWithoutOne) {
  const Array mask(kBool, {1});
  const Combiner combiner =
      Combiner::for_segment_reduce(kFloat32, {.reduce = kMean, .mask = view_of(mask)});
  Random random;
  for (const std::int64_t width : {1, 16}) {
    const Array ids = random.ids(kInt32, {5000}, 50).with(4000, 0);
    const Array data = Array(kFloat32, {5000, width}, 1).with(4000 * width, kNaN);
    const Fields fields(combiner, {50, width});
    combiner.add(fields.partial(), view_of(data), view_of(ids), {}, {.threads = 1});
    EXPECT_TRUE(matches(to_array(combiner.finish(fields.read_only())),
                        Expected(Array(kFloat32, {50, width}, 1).with(0, kNaN))));
  }
}

TEST(Combiner, SaysWhichFieldHoldsPositions) {
  const Combiner combiner = Combiner::for_segment_reduce(kInt32, {.reduce = kArgMin});
  const Fields fields(combiner, {2});
  combiner.add(fields.partial(), std::vector{5, 3}, std::vector{1, 1}, {.first_position = 10});
  const Array positions = fields.load().at(combiner.position_field().value());
  EXPECT_LT(positions[0], 0);
  EXPECT_EQ(positions[1], 11);
  EXPECT_FALSE(Combiner::for_segment_reduce(kInt32, {.reduce = kMin}).position_field());
}

TEST(Combiner, FinishesIntoAnOutOfAnyLayout) {
  const Combiner combiner = Combiner::for_segment_reduce(kFloat16, {.reduce = kMean, .fill = 9.0});
  const Fields fields(combiner, {2, 2});
  const Array data = Array::of(kFloat16, {1, 2, 4, 8}).reshaped({2, 2});
  combiner.add(fields.partial(), view_of(data), std::vector{1, 1});
  for (const Layout& layout : kUnusualLayouts) {
    const PlacedArray out(data, layout, Edge::kEnd);
    EXPECT_EQ(combiner.finish(fields.read_only(), out.view()).data(), out.view().data());
    EXPECT_TRUE(out.load() == Array::of(kFloat16, {9, 9, 2.5, 5}).reshaped({2, 2})) << layout;
    EXPECT_TRUE(out.gaps_are_intact()) << layout;
  }
}

TEST(Combiner, ChangesNothingWhenItThrows) {
  const std::vector<float> data{1, 2};
  const std::vector<int> ids{0, 1};
  for (const Reduce reduce : merging_reductions()) {
    SCOPED_TRACE(name_of(reduce));
    const Combiner combiner = Combiner::for_segment_reduce(kFloat32, {.reduce = reduce});
    const Fields fields(combiner, {2});
    const Partial partial = fields.partial();
    combiner.add(partial, data, ids);
    const std::vector<Array> before = fields.load();
    const Fields longer(combiner, {3});
    EXPECT_TRUE(throws(
        [&] {
          combiner.add(partial, data, std::vector{0, 2});
        },
        kIdOutOfRange, {"segment_ids[1]"}));
    EXPECT_TRUE(throws([&] { combiner.add(partial, ids, ids); }, kInvalidDType, {"data"}));
    EXPECT_TRUE(throws(
        [&] {
          combiner.add(partial, data, ids, {0, -1});
        },
        kInvalidValue, {"first_position"}));
    EXPECT_TRUE(throws(
        [&] {
          combiner.add(partial, {data, {1, 2}}, std::vector{0});
        },
        kInvalidShape));
    EXPECT_TRUE(
        throws([&] { combiner.add(partial.subspan(1), data, ids); }, kInvalidValue, {"partial"}));
    EXPECT_TRUE(throws([&] { combiner.merge(partial, longer.read_only()); }, kInvalidShape));
    EXPECT_TRUE(fields.load() == before);
  }
}

TEST(Combiner, AddsAndMergesRandomPiecesOfABincount) {
  EXPECT_TRUE(holds_for_seeds(60, [](Random& random) {
    const std::int64_t size = random.size(2000);
    Bincount whole{.x = random.any_ids(kInt32, {size}, 30), .length = 30};
    std::optional<DType> weight_dtype;
    if (!random.one_in(3)) {
      weight_dtype = random.pick({kInt8, kInt64, kFloat16, kFloat32, kFloat64});
      whole.weights = random.uniform(kInt8, {size}, -99, 99).converted(*weight_dtype);
    }
    if (random.one_in(2)) whole.dtype = random.pick({kFloat32, kFloat64});
    const Combiner combiner = Combiner::for_counts(weight_dtype, whole.dtype);
    const Fields total(combiner, {30}, random.layout());
    const std::vector<std::int64_t> cuts = any_cuts(random, size);
    for (std::size_t i = 1; i < cuts.size(); ++i) {
      const auto piece = [&](const Array& a) { return slice(view_of(a), 0, cuts[i - 1], cuts[i]); };
      const Fields own(combiner, {30});
      BincountOptions options{.out = (i % 2 == 0 ? own : total).partial()[0], .accumulate = true};
      if (whole.weights) options.weights = piece(*whole.weights);
      bincount(piece(whole.x), options);
      combiner.merge(total.partial(), own.read_only());
    }
    return matches(to_array(combiner.finish(total.read_only())), reference(whole));
  }));
}

TEST(Combiner, RefusesACountThatOutgrowsItsType) {
  const Combiner combiner = Combiner::for_counts(kInt64, kInt32);
  for (const std::int64_t sign : {1, -1}) {
    std::vector<std::int64_t> counts{5, sign * (kInt64Max - 1)};
    const std::vector<std::int64_t> more{1, sign * 3};
    const MutableTensorView partial[] = {counts};
    const TensorView later[] = {more};
    EXPECT_TRUE(throws([&] { combiner.merge(partial, later); }, kCountOverflow, {"int64"}));
    EXPECT_EQ(counts, std::vector<std::int64_t>({5, sign * (kInt64Max - 1)}));

    std::vector<int> out{77, 77};
    const TensorView whole[] = {counts};
    EXPECT_TRUE(throws([&] { combiner.finish(whole, out); }, kCountOverflow, {"int32"}));
    EXPECT_EQ(out, std::vector({77, 77}));
  }
}

TEST(Combiner, FoldsTheNegativesOfADenseBincountAcrossRandomPieces) {
  EXPECT_TRUE(holds_for_seeds(60, [](Random& random) {
    const Dims shape = random.shape(random.pick({1, 2, 2}), 2000);
    const bool has_rows = shape.size() == 2;
    DenseBincount whole{.input = random.uniform(kInt64, shape, -12, 12),
                        .size = 9,
                        .binary_output = random.one_in(3)};
    if (random.one_in(2)) whole.weights = random.values(kInt8, shape).converted(kFloat32);
    const Combiner combiner =
        Combiner::for_dense_bincount(whole.weights.has_value(), whole.binary_output);

    // With a row above the first, which takes the negatives that a single call ignores.
    const Fields fields(combiner, has_rows ? Dims{shape[0] + 1, 9} : Dims{9});
    const MutableTensorView& field = fields.partial()[0];
    const std::vector<std::int64_t> cuts = any_cuts(random, shape[0]);
    for (std::size_t i = 1; i < cuts.size(); ++i) {
      const auto piece = [&](const Array& a) { return slice(view_of(a), 0, cuts[i - 1], cuts[i]); };
      const MutableTensorView rows[] = {has_rows ? slice(field, 0, cuts[i - 1], cuts[i] + 1)
                                                 : field};
      std::optional<TensorView> weights;
      if (whole.weights) weights = piece(*whole.weights);
      combiner.add_dense_bincount(rows, piece(whole.input), weights);
    }
    const TensorView kept[] = {has_rows ? slice(field, 0, 1, shape[0] + 1) : field};
    return matches(to_array(combiner.finish(kept)), reference(whole));
  }));
}

TEST(Combiner, TakesPiecesWithIdsOfBothForms) {
  const Combiner mean = Combiner::for_segment_reduce(kFloat64, {.reduce = kMean, .fill = -1.0});
  const Fields fields(mean, {2, 2});
  const std::vector<double> data{1, 2, 3, 4};
  mean.add(fields.partial(), {data, {2, 2}}, {std::vector{0, 1, 0, 1}, {2, 2}});
  mean.add(fields.partial(), {std::vector{8.0, 5.0}, {1, 2}}, std::vector{0});
  EXPECT_EQ(mean.finish(fields.read_only()).to_vector<double>(),
            (std::vector<double>{4, 5, -1, 3}));
}

}  // namespace
}  // namespace segbin::test
