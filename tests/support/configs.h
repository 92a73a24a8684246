// Runs one test body on every instruction set, strategy, cache size and thread count.
#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <functional>

#include "core/isa.h"
#include "core/tuning.h"
#include "support/call.h"

namespace segbin::test {

/// Either way, every strategy runs on every instruction set.
enum class Configs {
  kAll,     ///< With each cache size, on 1 to 8 threads.
  kSample,  ///< With a random cache size, on one thread and on a random number more.
};

/// What a check needs to know of the configuration that is in force.
struct Config {
  core::Isa isa;
  int threads;
};

using ConfigCheck = std::function<testing::AssertionResult(const Config&)>;

/// Stops at the first failure or exception and adds which config it came from. `seed` chooses
/// the sample.
testing::AssertionResult on_every_config(Family family, const ConfigCheck& check,
                                         Configs configs = Configs::kAll, std::uint64_t seed = 0);

/// For code that has no strategies and no threads.
void on_every_isa(const std::function<void()>& body);

/// Spreads even the smallest input over all the threads that a call may use, while it lives.
class ScopedTuning {
 public:
  ScopedTuning();
  ScopedTuning(const ScopedTuning&) = delete;
  ScopedTuning& operator=(const ScopedTuning&) = delete;
  ~ScopedTuning();

 private:
  core::Isa isa_ = core::active_isa();
  core::Tuning tuning_ = core::tuning();
};

}  // namespace segbin::test
