// Property tests, which run for longer are the fuzzer.
#pragma once

#include <gtest/gtest.h>

#include <functional>

#include "support/random.h"

namespace segbin::test {

/// Tries the seeds from 0 up to `rounds`. A failure, or a crash, says how to replay its seed.
/// The environment can ask for another search:
/// - SEGBIN_TEST_SEED replaces the first seed;
/// - SEGBIN_TEST_ROUNDS replaces the count;
/// - SEGBIN_TEST_SECONDS, without a count, goes on for so long and prints how many cases it tried.
testing::AssertionResult holds_for_seeds(
    int rounds, const std::function<testing::AssertionResult(Random&)>& property);

}  // namespace segbin::test
