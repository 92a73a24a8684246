// Where the checks run their calls, so that one test body serves the CPU and a GPU.
#pragma once

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "segbin/error.h"
#include "support/call.h"
#include "support/configs.h"

namespace segbin::test {

struct Refusal {
  bool depends_on_values() const {
    return code == ErrorCode::kIdOutOfRange || code == ErrorCode::kCountOverflow;
  }

  /// Whether the call throws so, and its plan too if that can tell.
  testing::AssertionResult is_made(const TestCall& call, const Views& views,
                                   const Context& context) const;

  ErrorCode code;
  std::vector<std::string> words;
};

/// See `is_right` and `is_refused` for what these check.
class BackEnd {
 public:
  virtual ~BackEnd() = default;
  virtual testing::AssertionResult gives(const TestCall& call, const Expected& expected,
                                         Configs configs) const = 0;
  virtual testing::AssertionResult refuses(const TestCall& call, const Refusal& refusal) const = 0;
};

const BackEnd& cpu_back_end();

/// For a program's `main`. Without it, they run on the CPU.
void run_checks_on(const BackEnd& back_end);

}  // namespace segbin::test
