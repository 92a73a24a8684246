// Where the checks run their calls, so that one test body serves the CPU and a GPU.
#pragma once

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "segbin/error.h"
#include "support/backends.h"
#include "support/call.h"

namespace segbin::test {

struct Refusal {
  bool depends_on_values() const {
    return code == ErrorCode::kIdOutOfRange || code == ErrorCode::kCountOverflow;
  }

  /// Whether the call throws so, and its plan too if that can tell.
  testing::AssertionResult is_made(const Call& call, const Views& views,
                                   const Context& context) const;

  ErrorCode code;
  std::vector<std::string> words;
};

/// See `is_right` and `is_refused` for what these check.
class Target {
 public:
  virtual ~Target() = default;
  virtual testing::AssertionResult gives(const Call& call, const Expected& expected,
                                         Backends backends) const = 0;
  virtual testing::AssertionResult refuses(const Call& call, const Refusal& refusal) const = 0;
};

const Target& cpu_target();

/// For a program's `main`. Without it, they run on the CPU.
void run_checks_on(const Target& target);

}  // namespace segbin::test
