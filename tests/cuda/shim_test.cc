// Shows that the emulated GPU catches mistakes, and makes the ones that a real GPU cannot be made
// to.
#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "cuda/gpu.h"
#include "cuda/shared_memory.h"
#include "shim/sanitizer.h"
#include "support/checks.h"

namespace segbin::test {
namespace {

template <typename... Parameters, typename... Arguments>
void launch(void (*kernel)(Parameters...), unsigned threads, std::size_t shared_bytes,
            Arguments... arguments) {
  const cudaLaunchConfig_t config = {1, threads, shared_bytes, nullptr};
  require(cudaLaunchKernelEx(&config, kernel, arguments...));
}

enum class Access { kRead, kWrite };

/// Touches the elements from `first` to `last` of `values`, or else of shared memory.
__global__ void touch(volatile int* values, int first, int last, Access access) {
  if (values == nullptr) values = cuda::shared_memory<int>();
  const int index = first + static_cast<int>(threadIdx.x);
  if (index > last) return;
  if (access == Access::kWrite) values[index] = 1;
  [[maybe_unused]] const int value = values[index];
}

std::set<shim::Site> barriers_in_the_source() {
  static std::set<std::string> files;  // A site does not own its file's name.
  std::set<shim::Site> sites;
  for (const auto& entry : std::filesystem::directory_iterator(SEGBIN_CUDA_SOURCE_DIR)) {
    const std::string& name = *files.insert(entry.path().filename()).first;
    std::ifstream source(entry.path());
    int number = 1;
    for (std::string line; std::getline(source, line); ++number) {
      if (line.find("__sync") != std::string::npos) sites.emplace(name.c_str(), number);
    }
  }
  return sites;
}

// A kernel that lacks one may give a wrong result, or fault.
TEST(ShimDeathTest, CatchesTheLackOfAnyBarrierInTheBackEnd) {
  Random random;
  const Array square = random.uniform(kFloat32, {3, 100, 100}, 0, 1);
  const std::map<std::string_view, TestCall> calls = {
      {"block_tables.h", Bincount{random.ids(kInt32, {20'000}, 30)}},
      {"byte_counting.cu", ByteHistogram{random.values(kUInt8, {300'000})}},
      {"exp_segsum_backward.cu", ExpSegsumBackward{square, square}},
      {"group_kernels.h",
       SegmentSum{random.values(kFloat32, {2500, 80}), random.ids(kInt32, {2500}, 2), 2}},
      {"grouping.cu",
       SegmentSum{random.values(kFloat32, {500}), random.ids(kInt32, {500}, 20), 20}}};
  for (const auto& [file, call] : calls) ASSERT_TRUE(is_right(call));

  const std::set<shim::Site> barriers = barriers_in_the_source();
  ASSERT_FALSE(barriers.empty());
  for (const shim::Site& barrier : barriers) {
    const TestCall& call = calls.at(barrier.file);
    const auto run_without_it = [&] {
      shim::left_out_barrier = barrier;
      if (!is_right(call)) shim::fault("a wrong result");
    };
    EXPECT_DEATH(run_without_it(), "") << "without " << barrier.file << ":" << barrier.line;
  }
}

TEST(ShimDeathTest, CatchesAnOffByOneInGlobalAndInSharedMemory) {
  for (const bool is_shared : {false, true}) {
    const auto run = [&](int size, int first, int last, Access access) {
      const DeviceBytes global(size * sizeof(int));
      auto* const values = reinterpret_cast<int*>(is_shared ? nullptr : global.bytes().data());
      launch(touch, 128, size * sizeof(int), values, first, last, access);
    };
    for (const int size : {64, 63}) {
      run(size, 0, size - 1, Access::kWrite);
      EXPECT_DEATH(run(size, 0, size, Access::kWrite), "");
      EXPECT_DEATH(run(size, -1, size - 1, Access::kWrite), "");
    }
    EXPECT_DEATH(run(64, 0, 64, Access::kRead), "");
    if (shim::has_address_sanitizer()) {  // These stop short of a guard page.
      EXPECT_DEATH(run(63, 0, 63, Access::kRead), "AddressSanitizer");
      EXPECT_DEATH(run(64, -1, 63, Access::kRead), "AddressSanitizer");
    }
  }
}

TEST(ShimDeathTest, CatchesABarrierThatOnlySomeThreadsReach) {
  void (*const kernel)() = [] {
    if (threadIdx.x < 40) __syncthreads();
  };
  EXPECT_DEATH(launch(kernel, 64, 0), "never reach");
}

TEST(ShimDeathTest, CatchesAMisalignedLoad) {
  const DeviceBytes global(sizeof(int), 1);
  auto* const values = reinterpret_cast<int*>(global.bytes().data());
  // Clang checks neither an increment nor anything volatile.
  void (*const negate)(int*) = [](int* value) { *value = -*value; };
  EXPECT_DEATH(launch(negate, 1, 0, values), "");
}

TEST(ShimDeathTest, CatchesTheHostReadingDeviceMemory) {
  const DeviceBytes global(sizeof(int));
  EXPECT_DEATH(touch(reinterpret_cast<int*>(global.bytes().data()), 0, 999, Access::kRead), "");
}

TEST(BackEnd, ReportsEachCudaCallThatFails) {
  for (const TestCall& sample : cuda_sample_calls()) {
    const Stream stream;
    const PlacedCall placed(sample, sample.out, Edge::kEnd);
    const DeviceViews copies(placed.views(), stream);
    Views views = copies.views();
    if (sample.name == "exp_segsum") views.out.reset();
    for (int nth = 1;; ++nth) {
      std::optional<Tensor> result;
      shim::fail_call(nth);
      const auto reported = throws([&] { result = sample.run(views, {.stream = stream.get()}); },
                                   kDeviceFailure, {sample.name, "unknown error"});
      if (!shim::fail_call(0)) break;
      ASSERT_TRUE(reported) << "for call " << nth << " of " << sample;
      EXPECT_EQ(cudaGetLastError(), cudaSuccess);
    }
  }
}

TEST(BackEnd, GivesNoContextToADeviceThatTheCallerNeverChose) {
  require(cudaSetDevice(1));
  {
    const TestCall call = Bincount{ints({2, 0, 2})};
    const Stream stream;
    const PlacedCall placed(call, call.out, Edge::kEnd);
    const DeviceViews copies(placed.views(), stream);
    std::thread([&] {
      call.run(copies.views(), {.stream = stream.get()});
      EXPECT_TRUE(shim::has_used(1));
      EXPECT_FALSE(shim::has_used(0));
    }).join();
  }
  require(cudaSetDevice(0));
}

TEST(BackEndDeathTest, DoesNotWaitToAccumulateCountsInInt64ButTrapsIfTheyOverflow) {
  const TestCall call = ByteHistogram{
      .data = Array(kUInt8, {1}), .out = Array(kInt64, {256}, kInt64Max), .accumulate = true};
  const Stream stream;
  const PlacedCall placed(call, call.out, Edge::kEnd);
  const DeviceViews copies(placed.views(), stream);
  const auto queue_and_wait = [&] {
    call.run(copies.views(), {.stream = stream.get()});
    std::cerr << "queued; ";
    stream.wait();
  };
  EXPECT_DEATH(queue_and_wait(), "queued; .*a count overflowed");
}

TEST(BackEndDeathTest, TrapsOnACountThatOverflowsInAGraph) {
  const TestCall call =
      Bincount{.x = ints({0}), .out = ints({kInt32Max}), .accumulate = true, .drop = true};
  const Stream stream;
  const PlacedCall placed(call, call.out, Edge::kEnd);
  const DeviceViews copies(placed.views(), stream);
  const auto launch_graph =
      stream.capture([&] { call.run(copies.views(), {.stream = stream.get()}); });
  EXPECT_DEATH((launch_graph(), stream.wait()), "a count overflowed");
}

}  // namespace
}  // namespace segbin::test
