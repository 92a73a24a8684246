// However a call comes by its threads, it gives the bits that it gives on one.
#include <gtest/gtest.h>
#include <omp.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <functional>
#include <future>
#include <latch>
#include <set>
#include <string>
#include <vector>

#include "segbin/segbin.h"
#include "stress/thread_ids.h"
#include "support/checks.h"
#include "support/stress_calls.h"

namespace segbin::test {
namespace {

/// Runs `body` on sixteen threads, which all start together.
void at_once(const std::function<void()>& body) {
  std::vector<std::future<void>> callers(16);
  std::latch ready(std::ssize(callers));
  for (auto& caller : callers) {
    caller = std::async(std::launch::async, [&] {
      ready.arrive_and_wait();
      body();
    });
  }
  for (auto& caller : callers) caller.get();
}

bool holds_in_a_child(const std::function<bool()>& property) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(300);  // The fault to catch is a wait for threads that the child does not have.
    std::_Exit(property() ? EXIT_SUCCESS : EXIT_FAILURE);
  }
  int status = -1;
  return waitpid(child, &status, 0) == child && status == 0;
}

/// Runs the jobs from last to first: all on the caller's thread, or each on a new one.
class TestExecutor final : public Executor {
 public:
  TestExecutor(int threads, std::launch policy) : threads_(threads), policy_(policy) {}

  int threads() const noexcept override { return threads_; }

  void run(int jobs, const std::function<void(int)>& job) noexcept override {
    most_jobs_ = std::max(most_jobs_, jobs);
    std::vector<std::future<void>> running;
    running.reserve(jobs);
    while (jobs > 0) running.push_back(std::async(policy_, job, --jobs));
    for (auto& one : running) one.get();
  }

  int most_jobs() const { return most_jobs_; }

 private:
  int threads_;
  std::launch policy_;
  int most_jobs_ = 0;
};

class SameBits : public testing::Test {
 protected:
  SameBits() {
    for (const TestCall& call : calls_) expected_.push_back(call.result({.threads = 1}));
  }

  testing::AssertionResult with(const Context& context) const {
    for (std::size_t i = 0; i < calls_.size(); ++i) {
      if (calls_[i].result(context) == expected_[i]) continue;
      return testing::AssertionFailure() << calls_[i] << " differs on " << context.threads;
    }
    return testing::AssertionSuccess();
  }

  testing::AssertionResult on_threads(int threads) const { return with({.threads = threads}); }

 private:
  ScopedTuning scope_;
  std::vector<TestCall> calls_ = calls_on_every_path();
  std::vector<Array> expected_;
};

TEST_F(SameBits, OnAnyNumberOfThreads) {
  for (const int threads : {2, 3, 5, 16, 67, 4}) EXPECT_TRUE(on_threads(threads));
}

TEST_F(SameBits, WhenOpenMPChoosesTheNumberOfThreads) {
  const int before = omp_get_dynamic();
  omp_set_dynamic(1);
  EXPECT_TRUE(on_threads(2 * omp_get_num_procs() + 1));  // It grants no more than one a processor.
  omp_set_dynamic(before);
}

TEST_F(SameBits, OnAnExecutor) {
  for (const int threads : {1, 2, 5}) {
    TestExecutor executor(threads, std::launch::async);
    EXPECT_TRUE(with({.executor = &executor}));
    EXPECT_EQ(executor.most_jobs(), threads == 1 ? 0 : threads);
  }
}

TEST_F(SameBits, OnFewerThreadsThanTheExecutorHas) {
  TestExecutor executor(8, std::launch::async);
  EXPECT_TRUE(with({.threads = 3, .executor = &executor}));
  EXPECT_EQ(executor.most_jobs(), 3);
}

TEST(Executor, KeepsACallFromStartingThreads) {
  const ScopedTuning scope;
  TestExecutor executor(4, std::launch::deferred);
  for (const TestCall& call : calls_on_every_path()) {
    const auto starts_none = [&] {
      omp_set_num_threads(4);  // A step that lost the executor would start these.
      const std::set<std::string> before = thread_ids();
      call.result({.executor = &executor});
      return std::ranges::includes(before, thread_ids());
    };
    EXPECT_TRUE(std::async(std::launch::async, starts_none).get()) << call;
  }
  EXPECT_EQ(executor.most_jobs(), 4);
}

TEST(Executor, NeedsNoMoreScratchThanItsPlanSays) {
  const ScopedTuning scope;
  TestExecutor executor(5, std::launch::deferred);
  for (const TestCall& call : calls_on_every_path()) {
    const PlacedCall placed(call, call.out, Edge::kEnd);
    const Workspace workspace(call.plan(placed.views(), {.executor = &executor}).scratch_bytes);
    const Context context{.workspace = workspace.bytes(), .executor = &executor};
    EXPECT_EQ(to_array(call.run(placed.views(), context)), call.result({.threads = 1})) << call;
  }
}

TEST_F(SameBits, FromSixteenThreadsAtOnce) {
  at_once([&] {
    for (const int threads : {3, 1, 2}) EXPECT_TRUE(on_threads(threads));
  });
}

TEST_F(SameBits, FromSixteenThreadsThatShareTheirGroupings) {
  Random random;
  const Array x = random.values(kFloat32, {500, 40});
  const Segments segments(view_of(random.ids(kInt32, {500}, 30)), 30);
  const Graph graph(view_of(random.ids(kInt32, {2, 3000}, 500)), 500);
  const auto results = [&](const Context& context) {
    return std::pair(to_array(segment_sum(view_of(x), Segments(segments), {}, context)),
                     to_array(aggregate(view_of(x), Graph(graph), {}, context)));
  };
  const auto expected = results({.threads = 1});
  at_once([&] { EXPECT_TRUE(results({.threads = 3}) == expected); });
}

// Unless regions may nest, a call has one thread where it planned for three.
TEST_F(SameBits, WithinTheCallersParallelRegion) {
  const int levels_before = omp_get_max_active_levels();
  for (const int levels : {1, 2}) {
    omp_set_max_active_levels(levels);
#pragma omp parallel num_threads(3)
    EXPECT_TRUE(on_threads(3));
  }
  omp_set_max_active_levels(levels_before);
}

TEST_F(SameBits, InAChildAndAGrandchild) {
  ASSERT_TRUE(on_threads(3));
  const auto same = [&] { return on_threads(3) && get_num_threads() == 1; };
  EXPECT_TRUE(holds_in_a_child([&] { return same() && holds_in_a_child(same); }));
  EXPECT_TRUE(on_threads(3));
}

TEST_F(SameBits, InAChildThatHasAnExecutor) {
  TestExecutor executor(3, std::launch::deferred);
  EXPECT_TRUE(
      holds_in_a_child([&] { return with({.executor = &executor}) && executor.most_jobs() == 3; }));
}

// The child of a busy process inherits the locks of a sanitizer or an emulator, and hangs in those.
using SameBitsNative = SameBits;

TEST_F(SameBitsNative, InAChildForkedDuringOtherThreadsCalls) {
  const auto use_the_pool = [] { return Tensor(kUInt8, {8 << 20}).data() != nullptr; };
  std::atomic<bool> done = false;
  const auto calling = std::async(std::launch::async, [&] {
    for (int threads = 2; !done; threads ^= 1) EXPECT_TRUE(on_threads(threads));
  });
  const auto allocating = std::async(std::launch::async, [&] {
    while (!done) use_the_pool();
  });
  for (int i = 0; i < 30 && !HasFailure(); ++i) {
    EXPECT_TRUE(holds_in_a_child([&] { return use_the_pool() && on_threads(3); }));
  }
  done = true;
}

}  // namespace
}  // namespace segbin::test
