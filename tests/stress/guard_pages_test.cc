// `is_right` puts each run against a guard page chosen at random. This leaves nothing to chance.
#include <gtest/gtest.h>

#include <algorithm>

#include "support/checks.h"
#include "support/samples.h"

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

}  // namespace
}  // namespace segbin::test
