#include "support/seeds.h"

#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstdlib>
#include <iostream>
#include <optional>
#include <string>

namespace segbin::test {
namespace {

std::optional<std::uint64_t> from_environment(const char* name) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::optional(std::stoull(text)) : std::nullopt;
}

std::string how_to_replay(std::uint64_t seed) {
  const testing::TestInfo& test = *testing::UnitTest::GetInstance()->current_test_info();
  return "\n  replay with SEGBIN_TEST_SEED=" + std::to_string(seed) +
         " SEGBIN_TEST_ROUNDS=1 GTEST_FILTER=" + test.test_suite_name() + "." + test.name() + "\n";
}

/// Prints `text` if the process crashes while this lives, as it does on touching a guard page.
class LastWords {
 public:
  LastWords() {
    struct sigaction action {};
    action.sa_handler = speak;
    for (const int signal : kCrashes) sigaction(signal, &action, &before_[signal]);
  }

  ~LastWords() {
    for (const int signal : kCrashes) sigaction(signal, &before_[signal], nullptr);
  }

  static inline std::string text;

 private:
  static constexpr int kCrashes[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT};

  // On return the crash happens again, and goes to the earlier handler, such as a sanitizer's.
  static void speak(int signal) {
    [[maybe_unused]] const auto written = write(STDERR_FILENO, text.data(), text.size());
    sigaction(signal, &before_[signal], nullptr);
  }

  static inline struct sigaction before_[NSIG];
};

}  // namespace

testing::AssertionResult holds_for_seeds(
    int rounds, const std::function<testing::AssertionResult(Random&)>& property) {
  using Clock = std::chrono::steady_clock;
  const std::uint64_t first = from_environment("SEGBIN_TEST_SEED").value_or(0);
  const auto count = from_environment("SEGBIN_TEST_ROUNDS");
  const auto seconds = count ? std::nullopt : from_environment("SEGBIN_TEST_SECONDS");
  const Clock::time_point deadline = Clock::now() + std::chrono::seconds(seconds.value_or(0));

  const LastWords last_words;
  std::uint64_t tried = 0;
  for (; seconds ? Clock::now() < deadline : tried < count.value_or(rounds); ++tried) {
    LastWords::text = how_to_replay(first + tried);
    Random random(first + tried);
    try {
      if (testing::AssertionResult result = property(random); !result) {
        return result << LastWords::text;
      }
    } catch (const std::exception& error) {
      return testing::AssertionFailure() << "threw \"" << error.what() << '"' << LastWords::text;
    }
  }
  if (seconds) std::cout << tried << " cases from seed " << first << std::endl;
  return testing::AssertionSuccess();
}

}  // namespace segbin::test
