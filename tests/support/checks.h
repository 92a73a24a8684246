// What the operator tests assert. Each check of a `TestCall` runs it on every config.
#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <string>
#include <vector>

#include "reference/operators.h"
#include "segbin/error.h"
#include "support/call.h"
#include "support/configs.h"
#include "support/random.h"
#include "support/seeds.h"

namespace segbin::test {

using enum ErrorCode;

/// Out of range at either end, and named twice in either way.
inline const Axes kBadAxesOfRank3[] = {3, -4, {0, 5}, {1, 1}, {2, -1}};

/// Any NaN matches any other; all else is compared by its bits, or else with the bounds.
testing::AssertionResult matches(const Array& actual, const Expected& expected);

/// The bound is 16 bytes an id and a segment for grouping, one wide copy of the result, and tables
/// that stay under the larger of the input's size and 1 MiB a thread. A state of over 16 bytes,
/// such as a variance's, has as many parts as a mean, and so larger tables. `groups` is as in
/// `TestCall`.
testing::AssertionResult is_within_scratch_bound(const Plan& plan, const Views& views,
                                                 std::int64_t groups, int threads,
                                                 int accumulator_bytes = 8);

/// Checks the result against the reference, and on the way all that holds for every call:
/// - the same bits at every thread count and, but for `exp_segsum`, on every instruction set;
/// - no access outside the arguments and the scratch memory, and no write to an input or a gap;
/// - the plan gives the dtype, the shape and the scratch memory, which stays within its bound.
testing::AssertionResult is_right(const TestCall& call, Configs configs = Configs::kSample);

/// As `is_right`, for a result that is known. The reference must allow it too.
testing::AssertionResult gives(const TestCall& call, const Array& result,
                               Configs configs = Configs::kAll);

/// Checks that the call throws `code`, names the operator and all of `words`, and leaves `out` as
/// it was. Unless the cause is an element's value, the plan must throw alike.
testing::AssertionResult is_refused(const TestCall& call, ErrorCode code,
                                    const std::vector<std::string>& words);

/// Checks that `action` throws `code` with each of `words` as a whole word of its message.
testing::AssertionResult throws(const std::function<void()>& action, ErrorCode code,
                                const std::vector<std::string>& words = {});

/// The call that `make` gives `is_right` for every set of axes of a small array without an axis of
/// size 1, which random shapes seldom are, both dense and as a slice of a larger one.
testing::AssertionResult is_right_along_all_axes(
    const std::function<TestCall(const Dims& shape, const Axes& axis)>& make);

/// The property that the call which `draw` makes `is_right` in a random layout.
testing::AssertionResult is_right_for_seeds(int rounds,
                                            const std::function<TestCall(Random&)>& draw);

}  // namespace segbin::test
