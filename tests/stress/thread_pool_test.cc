// A call never waits for a worker that has not begun its job.
#include "core/thread_pool.h"

#include <gtest/gtest.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <string>
#include <thread>
#include <vector>

#include "stress/thread_ids.h"

namespace segbin::test {
namespace {

std::atomic<int> held_workers = 0;
std::atomic<bool> may_go_on = false;

void hold(int /*signal*/) {
  ++held_workers;
  while (!may_go_on) usleep(1000);
}

// A signal stands in for a scheduler that gives the workers no core. Sanitizers delay signals.
TEST(ThreadPoolNative, DoesTheJobsOfWorkersThatCannotRun) {
  core::ThreadPool pool;
  pool.run(4, [](int) {});
  ASSERT_EQ(pool.size(), 3);
  const auto handler = std::signal(SIGUSR1, hold);
  while (held_workers < pool.size()) {
    for (const std::string& id : thread_ids()) {
      if (pool.has_worker(std::stoi(id))) syscall(SYS_tgkill, getpid(), std::stoi(id), SIGUSR1);
    }
    usleep(1000);
  }

  std::vector<std::thread::id> runners(4);
  pool.run(4, [&](int job) { runners[job] = std::this_thread::get_id(); });
  EXPECT_EQ(runners, std::vector(4, std::this_thread::get_id()));
  std::signal(SIGUSR1, SIG_IGN);  // Drops those that are pending.
  std::signal(SIGUSR1, handler);
  may_go_on = true;
}

TEST(ThreadPool, DoesEachJobOnceWhileWorkersAndTheCallerRaceForIt) {
  core::ThreadPool pool;
  std::vector<int> runs(6);
  for (int round = 0; round < 6000; ++round) pool.run(round % 6 + 1, [&](int job) { ++runs[job]; });
  EXPECT_EQ(runs, std::vector({6000, 5000, 4000, 3000, 2000, 1000}));
}

}  // namespace
}  // namespace segbin::test
