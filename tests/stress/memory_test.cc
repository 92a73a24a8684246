// When memory runs out, a call gives its result all the same, or throws and changes nothing.
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <omp.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <functional>
#include <latch>
#include <list>
#include <new>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "core/parallel.h"
#include "segbin/segbin.h"
#include "stress/heap.h"
#include "stress/thread_ids.h"
#include "support/checks.h"
#include "support/segment_calls.h"
#include "support/stress_calls.h"

namespace segbin::test {
namespace {

using testing::AssertionFailure;
using testing::AssertionResult;
using testing::AssertionSuccess;

constexpr std::int64_t kMiB = 1 << 20;

struct ProcessSize {
  ProcessSize() {
    std::ifstream("/proc/self/statm") >> address_space >> resident;
    address_space *= getpagesize();
    resident *= getpagesize();
  }

  std::int64_t address_space = 0;
  std::int64_t resident = 0;
};

/// Lets the address space grow by `room` bytes, while it lives.
class AddressSpaceCap {
 public:
  explicit AddressSpaceCap(std::int64_t room) {
    getrlimit(RLIMIT_AS, &before_);
    const rlimit capped{static_cast<rlim_t>(ProcessSize().address_space + room), before_.rlim_max};
    EXPECT_EQ(setrlimit(RLIMIT_AS, &capped), 0);
  }

  ~AddressSpaceCap() { setrlimit(RLIMIT_AS, &before_); }

 private:
  rlimit before_{};
};

/// The pool gives up what it keeps before it fails.
void empty_the_pool() { EXPECT_THROW(Tensor(kUInt8, {1LL << 60}), Error); }

/// A new thread has no helpers yet.
void on_a_new_thread(const std::function<void()>& body) { std::thread(body).join(); }

/// Calls whose result and any scratch memory and groupings are each large enough to be mapped.
std::vector<TestCall> large_calls() {
  Random random;
  const Array x = random.values(kFloat32, {1'100'000});
  const Array ids = random.ids(kInt32, x.shape(), x.size());
  std::vector<TestCall> calls{
      ByIds{ids, x.size()}.by_name(x, {Reduce::kMean}),
      ByIds{ids, x.size(), false, Given::kSegments}.by_name(x, {Reduce::kMax})};
  calls.emplace_back(SegmentSum{.data = x, .ids = ids, .segments = x.size(), .precise = true});
  calls.emplace_back(Bincount{.x = ids, .weights = x, .length = x.size()});
  for (TestCall& call : calls) call.out = Array(kFloat32, x.shape(), 77);
  calls.emplace_back(ExpSegsum{random.uniform(kFloat32, {1100}, -1, 0)});
  calls.back().out = Array(kFloat32, {1100, 1100}, 77);
  return calls;
}

enum class Ending { kResult, kError, kBadAlloc };

/// A call that can be run when nothing else can be allocated, and checked afterwards.
class Attempt {
 public:
  Attempt(const TestCall& call, bool has_out)
      : call_(call),
        expected_(call.result({.threads = 1})),
        placed_(call, call.out, Edge::kEnd),
        views_{placed_.views().inputs, has_out ? placed_.views().out : std::nullopt} {}

  Ending run(const Context& context) {
    placed_.out().store(*call_.out);
    try {
      result_ = call_.run(views_, context);
      return Ending::kResult;
    } catch (const Error& error) {
      if (error.code() != kOutOfMemory) throw;
      return Ending::kError;
    } catch (const std::bad_alloc&) {
      return Ending::kBadAlloc;
    }
  }

  AssertionResult ended_cleanly() {
    const std::optional<Tensor> result = std::exchange(result_, std::nullopt);
    if (result ? to_array(*result) == expected_ : placed_.out().load() == *call_.out) {
      return AssertionSuccess();
    }
    return AssertionFailure() << call_ << (result ? " gave other bits" : " threw, but changed out");
  }

 private:
  const TestCall& call_;
  Array expected_;
  PlacedCall placed_;
  Views views_;
  std::optional<Tensor> result_;
};

/// Fails each allocation of each call in turn, with `burst - 1` after it. Returns how they ended.
std::set<Ending> fail_each_allocation(const std::vector<TestCall>& calls, std::int64_t burst,
                                      bool needs_out = false) {
  std::set<Ending> endings;
  for (const TestCall& call : calls) {
    for (const bool has_out : {true, false}) {
      if (needs_out && !has_out) continue;
      Attempt attempt(call, has_out);
      attempt.run({.threads = 3});  // So that its threads have started.
      EXPECT_TRUE(attempt.ended_cleanly());
      empty_the_pool();
      bool has_refused = true;
      for (std::int64_t granted = 0; has_refused; ++granted) {
        const std::int64_t before = memory_in_use();
        Ending ending{};
        {
          const FailingAllocations failing(granted, burst);
          ending = attempt.run({.threads = 3});
          has_refused = failing.has_refused();
        }
        EXPECT_TRUE(attempt.ended_cleanly()) << " after " << granted << " allocations";
        empty_the_pool();
        const std::int64_t leaked = memory_in_use() - before;
        EXPECT_EQ(leaked, 0) << call << " after " << granted << " allocations";
        // Only an error that has no memory for its own message may be of another type.
        EXPECT_TRUE(ending != Ending::kBadAlloc || burst > 1) << call << " after " << granted;
        if (has_refused) endings.insert(ending);
      }
    }
  }
  return endings;
}

void expect_clean_failures(const std::vector<TestCall>& calls) {
  const ScopedTuning scope;
  EXPECT_TRUE(fail_each_allocation(calls, 1).contains(Ending::kError));
  EXPECT_TRUE(fail_each_allocation(calls, 3).contains(Ending::kError));  // Outlasts the retries.
  EXPECT_EQ(fail_each_allocation(calls, kInt64Max).count(Ending::kBadAlloc), 1);
}

TEST(FailingAllocation, EndsASmallCallCleanly) { expect_clean_failures(calls_on_every_path()); }

TEST(FailingAllocation, EndsALargeCallCleanly) { expect_clean_failures(large_calls()); }

TEST(FailingAllocation, EndsACallWithinTheCallersParallelRegionCleanly) {
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num() == 1) expect_clean_failures(calls_of_size(500, 5));
}

// The rows are few, so those of `out` that they touch are copied to a small table and back.
TEST(FailingAllocation, EndsACallThatAccumulatesCleanly) {
  const ScopedTuning scope;
  Random random;
  const ByIds by{random.ids(kInt32, {2000}, 200'000), 200'000};
  const Array x = random.uniform(kFloat16, {2000, 2}, -1, 1);
  const Array start(kFloat16, by.result_shape(x.shape()), 3);
  const std::vector<TestCall> calls{
      by.reduce(x, {.reduce = Reduce::kSum, .start = start}),
      by.reduce(x, {.reduce = Reduce::kProd, .start = start}),
      by.reduce(x, {.reduce = Reduce::kSum, .start = start, .exact = true})};
  std::set<Ending> endings;
  for (const std::int64_t burst : {1, 3}) endings.merge(fail_each_allocation(calls, burst, true));
  EXPECT_TRUE(endings.contains(Ending::kError));
}

TEST(FailingAllocation, LeavesAPartialResultAsItWas) {
  const ScopedTuning scope;
  Random random;
  const Array x = random.values(kFloat32, {3000});
  const Array ids = random.ids(kInt32, x.shape(), 500);
  for (const bool exact : {false, true}) {
    const Combiner combiner = Combiner::for_segment_reduce(kFloat32, {.exact = exact});
    std::vector<Tensor> fields[2];
    for (std::vector<Tensor>& own : fields) {
      for (const DType dtype : combiner.field_dtypes()) own.emplace_back(dtype, Dims{500});
      const std::vector<MutableTensorView> views(own.begin(), own.end());
      combiner.start(views);
      combiner.add(views, view_of(x), view_of(ids), {}, {.threads = 3});
    }
    const std::vector<MutableTensorView> partial(fields[0].begin(), fields[0].end());
    const std::vector<TensorView> later(fields[1].begin(), fields[1].end());
    const auto contents = [&] {
      std::vector<Array> arrays(partial.size(), ints({}));
      std::ranges::transform(partial, arrays.begin(), to_array);
      return arrays;
    };
    const std::function<void()> steps[] = {
        [&] { combiner.add(partial, view_of(x), view_of(ids), {}, {.threads = 3}); },
        [&] { combiner.merge(partial, later, {.threads = 3}); }};
    for (const std::function<void()>& step : steps) {
      bool has_refused = true;
      for (std::int64_t granted = 0; has_refused; ++granted) {
        const std::vector<Array> before = contents();
        bool has_thrown = false;
        try {
          const FailingAllocations failing(granted, kInt64Max);
          step();
          has_refused = failing.has_refused();
        } catch (const std::bad_alloc&) {
          has_thrown = true;
        }
        ASSERT_EQ(contents() == before, has_thrown) << "after " << granted << " allocations";
      }
    }
  }
}

TEST(FailingAllocation, WhileABadIdIsNamedLeavesOutAsItWas) {
  const std::vector<int> ids{0, 9};
  std::vector<std::int64_t> counts{77, 77};
  empty_the_pool();
  bool has_refused = true;
  for (std::int64_t granted = 0; has_refused; ++granted) {
    const std::int64_t before = memory_in_use();
    {
      const FailingAllocations failing(granted, 1);
      EXPECT_THROW(bincount(ids, {.out = counts}), std::exception);
      has_refused = failing.has_refused();
    }
    empty_the_pool();
    EXPECT_EQ(memory_in_use(), before);
    EXPECT_EQ(counts, std::vector<std::int64_t>({77, 77}));
  }
}

TEST(FailingAllocation, CannotStopAFirstCallThatHasOutAndAWorkspace) {
  const ScopedTuning scope;
  const TestCall call = calls_of_size(500, 5).front();
  Attempt attempt(call, true);
  const Workspace workspace(kMiB);
  on_a_new_thread([&] {
    const FailingAllocations failing(0, kInt64Max);
    EXPECT_EQ(attempt.run({.threads = 4, .workspace = workspace.bytes()}), Ending::kResult);
  });
  EXPECT_TRUE(attempt.ended_cleanly());
}

TEST(ReleaseMemory, ReturnsWhatThePoolKeeps) {
  empty_the_pool();
  const std::int64_t before = memory_in_use();
  EXPECT_NO_THROW(Tensor(kUInt8, {64 * kMiB}));
  EXPECT_GE(memory_in_use() - before, 64 * kMiB);
  release_memory();
  EXPECT_EQ(memory_in_use(), before);
}

TEST(Overcommit, DoesNotGrantAResultThatCouldNeverBeWritten) {
  const Overcommit overcommit;
  EXPECT_TRUE(throws([] { bincount(std::vector{0}, {.length = 1LL << 41}); }, kOutOfMemory));
}

TEST(AddressSpaceCap, EndsACallCleanly) {
  for (const TestCall& call : large_calls()) {
    for (const bool has_out : {true, false}) {
      Attempt attempt(call, has_out);
      attempt.run({.threads = 3});  // So that its threads have started.
      EXPECT_TRUE(attempt.ended_cleanly());
      empty_the_pool();
      const std::int64_t before = memory_in_use();
      int errors = 0;
      Ending ending{};
      for (std::int64_t room = kMiB; room < 64 * kMiB; room += 5 * kMiB) {
        {
          const AddressSpaceCap cap(room);
          ending = attempt.run({.threads = 3});
        }
        errors += ending == Ending::kError;
        EXPECT_NE(ending, Ending::kBadAlloc) << call;
        EXPECT_TRUE(attempt.ended_cleanly());
        empty_the_pool();
      }
      EXPECT_EQ(memory_in_use(), before) << call;
      EXPECT_EQ(ending, Ending::kResult) << call;
      const bool needs_no_memory = has_out && call.name == "exp_segsum";
      EXPECT_EQ(errors == 0, needs_no_memory) << call;
    }
  }
}

TEST(AddressSpaceCap, TakesBackWhatThePoolKeeps) {
  for (const std::int64_t bytes : {3 * kMiB, 9 * kMiB}) {
    std::vector<Tensor> tensors{Tensor(kUInt8, {512 * kMiB})};
    tensors.clear();
    const AddressSpaceCap cap(0);
    for (int i = 0; i < 40; ++i) EXPECT_NO_THROW(tensors.emplace_back(kUInt8, Dims{bytes}));
  }
}

// Sixteen callers want sixteen threads each, whose stacks would take 2 GiB.
TEST(AddressSpaceCap, LeavesCallsWithFewerThreads) {
  const ScopedTuning scope;
  const TestCall call = calls_of_size(5000, 5).front();
  for (const std::int64_t room : {1, 12, 30, 100, 400}) {
    std::list<Attempt> attempts;
    std::latch ready(16), capped(1);
    std::list<std::jthread> callers;
    for (int i = 0; i < 16; ++i) {
      callers.emplace_back([&, &attempt = attempts.emplace_back(call, true)] {
        const Tensor first_allocation(kUInt8, {1});  // So that malloc has its arena.
        ready.count_down();
        capped.wait();
        EXPECT_EQ(attempt.run({.threads = 16}), Ending::kResult);
      });
    }
    ready.wait();
    {
      const AddressSpaceCap cap(room * kMiB);
      capped.count_down();
      callers.clear();
    }
    for (Attempt& attempt : attempts) EXPECT_TRUE(attempt.ended_cleanly());
  }
}

TEST(AddressSpaceCap, LeavesANestedRegionWithFewerThreads) {
  const ScopedTuning scope;
  const TestCall call = calls_of_size(5000, 5).front();
  Attempt attempt(call, true);
  on_a_new_thread([&] {
    omp_set_max_active_levels(2);
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 0) {
      const AddressSpaceCap cap(kMiB);
      EXPECT_EQ(attempt.run({.threads = 64}), Ending::kResult);
    }
  });
  EXPECT_TRUE(attempt.ended_cleanly());
}

TEST(AddressSpaceCap, LeavesRoomBesideTheThreadsAndSparesLaterCallers) {
  const auto threads_started = [] {
    const std::set<std::string> before = thread_ids();
    core::parallel_for(core::Threads({.threads = 256}), 256, [](auto, int) {});
    return std::ranges::count_if(thread_ids(), [&](auto& id) { return !before.contains(id); });
  };
  on_a_new_thread([&] {
    const AddressSpaceCap cap(400 * kMiB);
    EXPECT_THAT(threads_started(), testing::AllOf(testing::Gt(0), testing::Lt(255)));
    EXPECT_NO_THROW(Tensor(kUInt8, {100 * kMiB}));
  });
  on_a_new_thread([&] { EXPECT_GE(threads_started(), 255); });
}

TEST(AMillionCalls, DoNotGrowTheProcess) {
  const ScopedTuning scope;
  const std::vector<TestCall> calls = calls_of_size(3, 2);
  std::list<PlacedCall> placed;
  for (const TestCall& call : calls) placed.emplace_back(call, std::nullopt, Edge::kEnd);
  const std::vector<int> bad_ids{-1};
  const auto make_calls = [&](std::int64_t count) {
    for (std::int64_t round = 0; round * std::ssize(calls) < count; ++round) {
      const bool is_rare = round % 200 == 0;  // What takes a hundred times as long.
      auto arguments = placed.begin();
      for (const TestCall& call : calls)
        call.run(arguments++->views(), {.threads = is_rare ? 3 : 1});
      if (!is_rare) continue;
      EXPECT_THROW(bincount(bad_ids), Error);
      EXPECT_NO_THROW(Tensor(kUInt8, {4 * kMiB}));
    }
  };
  make_calls(10'000);
  const ProcessSize size;
  const std::int64_t in_use = memory_in_use();
  make_calls(1'000'000);
  EXPECT_EQ(memory_in_use(), in_use);
  EXPECT_LT(ProcessSize().address_space - size.address_space, kMiB);
  EXPECT_LT(ProcessSize().resident - size.resident, kMiB);
}

}  // namespace
}  // namespace segbin::test
