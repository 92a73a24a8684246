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
enum class Backends {
  kAll,     ///< With each cache size, on 1 to 8 threads.
  kSample,  ///< With a random cache size, on one thread and on a random number more.
};

struct Backend {
  core::Isa isa;
  int threads;
};

using BackendCheck = std::function<testing::AssertionResult(const Backend&)>;

/// Stops at the first failure or exception and adds which backend it came from. `seed` chooses
/// the sample.
testing::AssertionResult on_every_backend(Family family, const BackendCheck& check,
                                          Backends backends = Backends::kAll,
                                          std::uint64_t seed = 0);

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
