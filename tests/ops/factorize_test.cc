#include <gtest/gtest.h>

#include "reference/keys.h"
#include "segbin/segbin.h"
#include "support/checks.h"

namespace segbin::test {
namespace {

testing::AssertionResult is_factorized(const Array& keys, bool sort, const Layout& layout = {},
                                       Configs configs = Configs::kSample) {
  const std::pair<Array, Array> expected = factorized(keys, sort);
  TestCall call("factorize", Family::kExp, {{"keys", keys}});
  call.layouts["keys"] = layout;
  const PlacedCall placed(call, std::nullopt, Edge::kEnd);
  const auto check = [&](const Config& config) {
    const Factorization found =
        factorize(*placed.views()["keys"], {sort}, {.threads = config.threads});
    const testing::AssertionResult ids = matches(to_array(found.ids), Expected(expected.first));
    return ids ? matches(to_array(found.uniques), Expected(expected.second)) : ids;
  };
  return on_every_config(Family::kExp, check, configs) << " in " << call;
}

/// `rows` keys, each of which is one of `pool`.
Array drawn_from(Random& random, const Array& pool, std::int64_t rows) {
  const std::int64_t columns = element_count(pool.shape(), 1);
  const Array picks = random.any_ids(kInt64, {rows}, pool.shape()[0]);
  Array keys(pool.dtype(), with_first(pool.shape(), rows));
  for (std::int64_t i = 0; i < keys.size(); ++i) {
    keys.set(i, pool[static_cast<std::int64_t>(picks[i / columns]) * columns + i % columns]);
  }
  return keys;
}

TEST(Factorize, NumbersKeysAsTheyAppearOrAsTheySort) {
  const std::vector keys{70, -3, 70, 5};
  EXPECT_TRUE(to_array(factorize(keys).ids) == longs({0, 1, 0, 2}));
  EXPECT_TRUE(to_array(factorize(keys).uniques) == ints({70, -3, 5}));
  EXPECT_TRUE(to_array(factorize(keys, {.sort = true}).ids) == longs({2, 0, 2, 1}));
  EXPECT_TRUE(to_array(factorize(keys, {.sort = true}).uniques) == ints({-3, 5, 70}));
}

TEST(Factorize, IsRightForRandomKeys) {
  EXPECT_TRUE(holds_for_seeds(150, [](Random& random) {
    const DType dtype = random.pick(kIdTypes);
    Dims shape{1 + random.size(3000)};
    if (!random.one_in(3)) shape.push_back(random.size(9));
    // Rows of few values differ in only some of their columns.
    const Array pool = random.one_in(2) ? random.values(dtype, shape) : random.ids(dtype, shape, 3);
    const Array keys = drawn_from(random, pool, random.size(8000));
    const bool sort = random.one_in(2);
    return is_factorized(keys, sort, random.layout());
  }));
}

TEST(Factorize, GivesTheSameOnOneToEightThreadsWhileItsTableGrows) {
  Random random;
  const Array pool = random.values(kInt64, {60'000});
  Array keys(kInt64, {200'000});
  for (std::int64_t i = 0; i < keys.size(); ++i) keys.set(i, pool[random.between(0, i / 4)]);
  EXPECT_TRUE(is_factorized(keys, false, {}, Configs::kAll));
  EXPECT_TRUE(is_factorized(pool, true));
}

TEST(Factorize, TakesRowsThatAreLongerThanABlockOrAPage) {
  Random random;
  const Array pool = Array(kInt32, {3, 9000}).with(8999, 1).with(9000, -1);
  for (const Layout& layout : kUnusualLayouts) {
    EXPECT_TRUE(is_factorized(drawn_from(random, pool, 7), true, layout));
  }
}

TEST(Factorize, RefusesOtherDTypesAndRanks) {
  const auto of = [](const Array& keys) { return [=] { factorize(view_of(keys)); }; };
  EXPECT_TRUE(throws(of(floats({1})), kInvalidDType, {"factorize", "keys", "float32"}));
  EXPECT_TRUE(throws(of(Array(kInt8, {})), kInvalidShape, {"keys", "()"}));
  EXPECT_TRUE(throws(of(Array(kInt8, {1, 2, 3})), kInvalidShape, {"keys", "(1, 2, 3)"}));
  const TensorView null(nullptr, kInt8, {2});
  EXPECT_TRUE(throws([&] { factorize(null); }, kInvalidValue, {"keys", "null"}));
  const std::int8_t one = 1;
  const TensorView endless(&one, {1LL << 50}, {0});
  EXPECT_TRUE(throws([&] { factorize(endless); }, kOutOfMemory, {"factorize"}));
}

}  // namespace
}  // namespace segbin::test
