// What the operator tests assert. Each check of a `Call` runs it on every backend.
#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <string>
#include <vector>

#include "reference/operators.h"
#include "segbin/error.h"
#include "support/backends.h"
#include "support/call.h"
#include "support/random.h"
#include "support/seeds.h"

namespace segbin::test {

using enum ErrorCode;

/// Any NaN matches any other; all else is compared by its bits, or else with the bounds.
testing::AssertionResult matches(const Array& actual, const Expected& expected);

/// The bound is 16 bytes an id and a segment for grouping, one wide copy of the result, and tables
/// that stay under the larger of the input's size and 1 MiB a thread.
testing::AssertionResult is_within_scratch_bound(const Plan& plan, const Views& views, int threads);

/// Checks the result against the reference, and on the way all that holds for every call:
/// - the same bits at every thread count and, but for `exp_segsum`, on every instruction set;
/// - no access outside the arguments and the scratch memory, and no write to an input or a gap;
/// - the plan gives the dtype, the shape and the scratch memory, which stays within its bound.
testing::AssertionResult is_right(const Call& call, Backends backends = Backends::kSample);

/// As `is_right`, for a result that is known. The reference must allow it too.
testing::AssertionResult gives(const Call& call, const Array& result,
                               Backends backends = Backends::kAll);

/// Checks that the call throws `code`, names the operator and all of `words`, and leaves `out` as
/// it was. Unless the cause is an element's value, the plan must throw alike.
testing::AssertionResult is_refused(const Call& call, ErrorCode code,
                                    const std::vector<std::string>& words);

/// Checks that `action` throws `code` with each of `words` as a whole word of its message.
testing::AssertionResult throws(const std::function<void()>& action, ErrorCode code,
                                const std::vector<std::string>& words = {});

/// The property that the call which `draw` makes `is_right` in a random layout.
testing::AssertionResult is_right_for_seeds(int rounds, const std::function<Call(Random&)>& draw);

}  // namespace segbin::test
