// The thread count, the parallel loop, the choice of instruction set, and the pool of large blocks.
#include "segbin/runtime.h"

#include <gtest/gtest.h>
#include <omp.h>
#include <sys/mman.h>

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <functional>
#include <future>
#include <iostream>
#include <string>
#include <thread>
#include <vector>

#include "core/parallel.h"
#include "support/checks.h"
#include "support/samples.h"

namespace segbin::test {
namespace {

// Some settings are read once or cannot be undone, so they are tried in a fresh copy of this
// program. It repeats the test up to this point, which must therefore not touch them.
void expect_in_new_process(const std::function<void(std::ostream&)>& print,
                           const std::string& expected) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto print_and_exit = [&] {
    print(std::cerr);
    std::_Exit(0);
  };
  EXPECT_EXIT(print_and_exit(), testing::ExitedWithCode(0), testing::Eq(expected));
}

TEST(NumThreads, FollowsOpenMPUntilSetAndThenLeavesItAlone) {
  const auto print = [](std::ostream& stream) {
    omp_set_num_threads(3);
    stream << get_num_threads() << ' ';
    set_num_threads(5);
    stream << get_num_threads() << ' ' << omp_get_max_threads() << ' ';
    omp_set_num_threads(2);
    std::thread([&] { stream << info().threads; }).join();
  };
  expect_in_new_process(print, "3 5 3 5");
}

TEST(NumThreads, MustBePositive) {
  const int before = get_num_threads();
  EXPECT_TRUE(throws([] { set_num_threads(0); }, kInvalidValue, {"set_num_threads", "0"}));
  EXPECT_TRUE(throws([] { set_num_threads(-2); }, kInvalidValue, {"set_num_threads", "-2"}));
  EXPECT_EQ(get_num_threads(), before);
}

TEST(Info, ListsTheInstructionSetsAndNamesTheOneInUse) {
  EXPECT_EQ(info().available_isas.back(), "portable");
  std::vector<std::string> used;
  on_every_isa([&] { used.push_back(info().isa); });
  EXPECT_EQ(used, info().available_isas);
  EXPECT_EQ(info().version, SEGBIN_VERSION);
  // An emulated run knows its processor.
  if (const char* best = std::getenv("SEGBIN_TEST_BEST_ISA")) {
    EXPECT_EQ(info().isa, best);
  }
}

TEST(IsaVariable, ForcesAnyAvailableInstructionSet) {
  const auto expect_choice = [](const std::string& value, core::Isa expected) {
    const auto print = [&](std::ostream& stream) {
      setenv("SEGBIN_ISA", value.c_str(), 1);
      stream << info().isa;
    };
    expect_in_new_process(print, std::string(core::name_of(expected)));
  };
  expect_choice("", core::available_isas().front());
  for (const core::Isa isa : core::available_isas()) {
    expect_choice(std::string(core::name_of(isa)), isa);
  }
}

void expect_every_call_to_refuse(const char* variable, const char* value) {
  const auto print_failures = [&](std::ostream& stream) {
    setenv(variable, value, 1);
    for (const TestCall& call : sample_calls()) {
      const auto run = [&] { call.result({.threads = 2}); };
      stream << throws(run, kInvalidValue, {variable, value}).message();
    }
  };
  expect_in_new_process(print_failures, "");
}

TEST(IsaVariable, WithAnUnknownNameFailsEveryCall) {
  expect_every_call_to_refuse("SEGBIN_ISA", "mmx");
  const auto print_failure = [](std::ostream& stream) {
    setenv("SEGBIN_ISA", "mmx", 1);
    stream << throws(info, kInvalidValue, {"mmx", "portable"}).message();
  };
  expect_in_new_process(print_failure, "");
}

TEST(Pool, RefusesACapacityThatIsNoWholeNumber) {
  for (const char* value : {"-1", "1G", "0.5"})
    expect_every_call_to_refuse("SEGBIN_POOL_MIB", value);
}

TEST(Pool, KeepsTheLatestBlocksThatFitItsCapacity) {
  const auto expect_kept = [](const char* mebibytes, const std::string& expected) {
    const auto print = [&](std::ostream& stream) {
      setenv("SEGBIN_POOL_MIB", mebibytes, 1);
      std::vector<std::optional<Tensor>> tensors(3);
      std::vector<void*> blocks;
      blocks.reserve(tensors.size());
      for (auto& tensor : tensors) blocks.push_back(tensor.emplace(kUInt8, Dims{8 << 20}).data());
      for (auto& tensor : tensors) tensor.reset();
      for (void* block : blocks) stream << (msync(block, 1, MS_ASYNC) == 0 ? "kept " : "freed ");
    };
    expect_in_new_process(print, expected);
  };
  expect_kept("0", "freed freed freed ");
  expect_kept("20", "freed kept kept ");
  expect_kept("", "kept kept kept ");
}

TEST(Pool, NeverGivesOneBlockToTwoOwners) {
  const auto owns_its_tensors = [](int owner) {
    Random random(owner);
    for (int round = 0; round < 20; ++round) {
      const Tensor tensor(kInt32, {random.between(1 << 20, 3 << 19)});
      std::ranges::fill(tensor.values<int>(), owner);
      std::this_thread::yield();
      if (std::ranges::count(tensor.values<int>(), owner) != tensor.size()) return false;
    }
    return true;
  };
  std::vector<std::future<bool>> owners(4);
  for (int i = 0; i < 4; ++i) owners[i] = std::async(std::launch::async, owns_its_tensors, i + 1);
  for (auto& owner : owners) EXPECT_TRUE(owner.get());
}

TEST(ParallelFor, RunsEachTaskOnceAndNeverSharesAWorker) {
  for (int threads = 1; threads <= 8; ++threads) {
    for (const int tasks : {0, 1, threads - 1, threads, threads + 1, 500}) {
      std::vector<std::atomic<int>> runs(tasks);
      std::vector<std::atomic<bool>> busy(std::min(threads, tasks));
      core::parallel_for(core::Threads({.threads = threads}), tasks, [&](auto task, int worker) {
        ASSERT_LT(worker, std::ssize(busy));
        EXPECT_FALSE(busy[worker].exchange(true));
        ++runs[task];
        busy[worker] = false;
      });
      for (const std::atomic<int>& count : runs) EXPECT_EQ(count.load(), 1);
    }
  }
}

TEST(ParallelFor, UsesTheThreadsThatItIsGiven) {
  // A thread that finds its core taken stands aside, so a busy machine may need several tries.
  const auto meet = [] {
    std::atomic<int> arrived = 0;
    const auto end = std::chrono::steady_clock::now() + std::chrono::seconds(1);
    return core::parallel_all(core::Threads({.threads = 4}), 4, [&](auto, int) {
      ++arrived;
      while (arrived < 4 && std::chrono::steady_clock::now() < end) std::this_thread::yield();
      return arrived == 4;
    });
  };
  bool have_met = false;
  for (int i = 0; i < 30 && !have_met; ++i) have_met = std::async(std::launch::async, meet).get();
  EXPECT_TRUE(have_met);
}

TEST(ParallelAll, ReportsAFailureOfAnyTask) {
  const core::Threads threads({.threads = 3});
  for (int failing = 0; failing <= 10; ++failing) {
    EXPECT_EQ(core::parallel_all(threads, 10, [&](auto task, int) { return task != failing; }),
              failing == 10);
  }
}

TEST(Threads, AreFewerForLessWork) {
  const core::Threads threads({.threads = 8});
  const auto enough_for_one = static_cast<double>(core::tuning().min_nanoseconds_per_thread);
  EXPECT_EQ(threads.for_work(0).count(), 1);
  EXPECT_EQ(threads.for_work(3 * enough_for_one).count(), 3);
  EXPECT_EQ(threads.for_work(1e30).count(), 8);
}

}  // namespace
}  // namespace segbin::test
