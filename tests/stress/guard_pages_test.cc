// `is_right` puts each run against a guard page chosen at random. This leaves nothing to chance.
#include <gtest/gtest.h>

#include <algorithm>
#include <utility>

#include "segbin/segbin.h"
#include "support/checks.h"
#include "support/stress_calls.h"

namespace segbin::test {
namespace {

testing::AssertionResult stays_inside(const TestCall& call, Edge edge) {
  const PlacedCall placed(call, call.out, edge);
  const auto check = [&](const Config& config) {
    Context context{.threads = config.threads};
    const Expected unguarded(call.result(context));
    const std::size_t bytes = call.plan(placed.views(), context).scratch_bytes;
    const GuardedPages pages(bytes);
    std::ranges::fill(pages.bytes(), kFiller);
    context.workspace = pages.at(edge, bytes);

    placed.out().store(*call.out);
    call.run(placed.views(), context);
    if (auto same = matches(placed.out().load(), unguarded); !same) return same;
    std::ranges::fill(*context.workspace, kFiller);
    return testing::AssertionResult(placed.out().gaps_are_intact() && is_untouched(pages.bytes()))
           << "wrote beside out or the workspace";
  };
  return on_every_config(call.family, check, Configs::kSample, call.out->size());
}

void expect_to_stay_inside(std::int64_t rows, std::int64_t width) {
  for (const TestCall& call : calls_of_size(rows, width)) {
    for (const Edge edge : {Edge::kStart, Edge::kEnd}) {
      ASSERT_TRUE(stays_inside(call, edge)) << call;
    }
  }
}

TEST(GuardPages, AreNotTouchedWithAnyNumberOfRows) {
  for (const std::int64_t rows : sizes_around_powers_of_two(4096)) expect_to_stay_inside(rows, 1);
}

TEST(GuardPages, AreNotTouchedWithRowsOfAnyWidth) {
  for (const std::int64_t width : sizes_around_powers_of_two(256)) expect_to_stay_inside(19, width);
}

TEST(GuardPages, AreNotTouchedBesideTheMemoryThatSegmentsAreMadeIn) {
  const ScopedTuning scope;
  Random random;
  for (const std::int64_t rows : sizes_around_powers_of_two(4096)) {
    const std::int64_t count = rows / 3 + 1;
    const Array given = random.ids(kInt64, {rows}, count);
    const Segments expected(view_of(given), count);
    for (const auto& [edge, threads] :
         {std::pair(Edge::kStart, 1), {Edge::kEnd, 1}, {Edge::kEnd, 3}}) {
      const PlacedArray offsets(Array(kInt32, {count + 1}, 77), {}, edge);
      const PlacedArray copy(Array(kInt32, {count + 1}, 77), {}, edge);
      const PlacedArray ids(Array(kInt32, {rows}, 77), {}, edge);
      const PlacedArray order(Array(kInt32, {rows}, 77), {}, edge);
      Segments::from_ids_into(view_of(given), {offsets.view(), ids.view(), order.view()},
                              OutOfRange::kRaise, {threads});
      Segments::from_offsets_into(offsets.view(), copy.view(), {threads});
      ASSERT_TRUE(copy.load() == to_array(expected.arrays().offsets)) << rows;
      ASSERT_TRUE(order.load().converted(kInt64) == to_array(expected.order())) << rows;
    }
  }
}

}  // namespace
}  // namespace segbin::test
