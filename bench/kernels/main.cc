// The named cases through the C++ API with `out`, for use with a profiler. See --help.
#include <benchmark/benchmark.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <exception>
#include <iostream>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "core/tuning.h"
#include "move_bytes.h"
#include "segbin/runtime.h"
#include "workloads.h"

namespace segbin::bench {
namespace {

using enum DType;
using enum Skew;
using Clock = std::chrono::steady_clock;

constexpr std::int64_t kKiB = 1 << 10;
constexpr std::int64_t kMiB = 1 << 20;

struct Case {
  const char* name;
  std::variant<SegmentSum, Bincount, ExpSegsum, ByteHistogram> problem;
};

// The same as in bench/cases.py.
const Case kCases[] = {
    {"sum-1d-f16", SegmentSum{{1048576}, kFloat16, 1024, kInt32}},
    {"sum-square-f32", SegmentSum{{1024, 1024}, kFloat32, 256, kInt32}},
    {"sum-i32", SegmentSum{{2048, 512}, kInt32, 512, kInt32}},
    {"sum-1d-f32", SegmentSum{{4194304}, kFloat32, 32768}},
    {"sum-graph", SegmentSum{{1200000, 64}, kFloat32, 170000, kInt64, kSkewed}},
    {"sum-embedding", SegmentSum{{32768, 1024}, kBFloat16, 32768, kInt64, kSkewed}},
    {"sum-voxel", SegmentSum{{1000003, 7}, kFloat32, 16384}},
    {"sum-wide-f16", SegmentSum{{1023, 8193}, kFloat16, 127}},
    {"sum-sorted", SegmentSum{{262144, 128}, kFloat32, 4096, kInt64, kSorted}},
    {"sum-one-segment", SegmentSum{{65536, 3, 5, 7}, kInt64, 1}},
    {"sum-tiny", SegmentSum{{256, 16}, kFloat32, 32}},
    {"count-256", Bincount{{1 << 24}, kInt32, 256}},
    {"count-1m", Bincount{{1 << 24}, kInt64, 1 << 20}},
    {"count-equal", Bincount{{1 << 24}, kInt32, 1000, kEqual}},
    {"count-weighted",
     Bincount{.shape = {1 << 23}, .dtype = kInt32, .bins = 4096, .weighted = true}},
    {"count-tokens", Bincount{{64, 4096}, kInt64, 128000, kSkewed}},
    {"count-experts", Bincount{{4096, 1024}, kInt32, 64}},
    {"count-binary", Bincount{.shape = {512, 8192}, .dtype = kInt32, .bins = 1024, .binary = true}},
    {"segsum-256", ExpSegsum{{1, 24, 8, 256}, kFloat32}},
    {"segsum-64", ExpSegsum{{8, 32, 16, 64}, kFloat32}},
    {"segsum-bf16", ExpSegsum{{4, 24, 8, 256}, kBFloat16}},
    {"segsum-long", ExpSegsum{{1, 3, 2048}, kFloat32}},
    {"segsum-short-f16", ExpSegsum{{16, 64, 9}, kFloat16}},
    {"bytes-random", ByteHistogram{64 * kMiB}},
    {"bytes-skewed", ByteHistogram{64 * kMiB, kSkewed}},
    {"bytes-equal", ByteHistogram{64 * kMiB, kEqual}},
    {"bytes-block", ByteHistogram{128 * kKiB}},
    {"bytes-masked", ByteHistogram{.size = 16 * kMiB, .masked = true}},
};

double microseconds_of(const std::function<void()>& call) {
  const Clock::time_point start = Clock::now();
  call();
  return std::chrono::duration<double, std::micro>(Clock::now() - start).count();
}

// The median of a few calls: any more would crowd the profile.
double limit_microseconds(const std::vector<Buffer>& buffers, bool parallel) {
  std::array<double, 9> samples;
  std::ranges::generate(samples, [&] {
    return microseconds_of([&] { move_bytes(buffers.data(), std::ssize(buffers), parallel); });
  });
  std::ranges::sort(samples);
  return samples[samples.size() / 2];
}

// Google Benchmark enters a case several times, so this keeps the last one's arrays.
class Session {
 public:
  void measure(benchmark::State& state, const Case& chosen) {
    try {
      if (current_ != &chosen) load(chosen);
    } catch (const std::exception& error) {
      failed_ = true;
      state.SkipWithError(error.what());
      return;
    }
    const double total = microseconds_of([&] {
      for ([[maybe_unused]] auto iteration : state) workload_->run();
    });
    state.SetBytesProcessed(state.iterations() * bytes_);
    const long percent = std::lround(100 * limit_microseconds_ * state.iterations() / total);
    state.SetLabel("limit " + std::to_string(std::lround(limit_microseconds_)) + " us, " +
                   std::to_string(percent) + "%");
  }

  bool failed() const { return failed_; }

 private:
  void load(const Case& chosen) {
    current_ = nullptr;
    workload_.reset();
    workload_ = std::visit([](const auto& problem) { return prepare(problem); }, chosen.problem);

    std::vector<Buffer> buffers;
    bytes_ = 0;
    const auto add = [&](const Tensor& tensor) {
      const std::size_t size = tensor.size() * size_of(tensor.dtype());
      buffers.push_back({static_cast<std::uint8_t*>(tensor.data()), size});
      bytes_ += size;
    };
    std::ranges::for_each(workload_->inputs, add);
    add(workload_->out);
    // This also leaves no zero in `out`, so an element that the operator skips is found.
    limit_microseconds_ = limit_microseconds(buffers, true);
    if (bytes_ < kMiB) {  // Starting the threads may take longer than the work.
      limit_microseconds_ = std::min(limit_microseconds_, limit_microseconds(buffers, false));
    }

    workload_->run();
    workload_->verify();
    workload_->run();  // Refills the caches.
    current_ = &chosen;
  }

  const Case* current_ = nullptr;
  std::optional<Workload> workload_;
  std::int64_t bytes_ = 0;
  double limit_microseconds_ = 0;
  bool failed_ = false;
};

// Returns whether `flag` names a strategy.
bool force_strategy(std::string_view flag) {
  core::Tuning& tuning = core::tuning();
  if (flag == "--stream") {
    tuning.engine = core::Engine::kStream;
  } else if (flag == "--grouped") {
    tuning.engine = core::Engine::kGrouped;
  } else if (flag == "--tiles") {
    tuning.stream_strategy = core::StreamStrategy::kTiles;
  } else if (flag == "--split") {
    tuning.stream_strategy = core::StreamStrategy::kSplit;
  } else if (flag == "--tables") {
    tuning.byte_strategy = core::ByteStrategy::kTables;
  } else if (flag == "--pairs") {
    tuning.byte_strategy = core::ByteStrategy::kPairs;
  } else if (flag == "--popcount") {
    tuning.byte_strategy = core::ByteStrategy::kPopcount;
  } else {
    return false;
  }
  return true;
}

void print_help() {
  std::cout << "Verifies and times each case. The limit is the time to read its inputs once and\n"
               "store over its output. SEGBIN_ISA and OMP_NUM_THREADS apply.\n\n"
               "To force a strategy: --stream or --grouped for reductions, --tiles or --split\n"
               "for the stream engine, --tables, --pairs or --popcount for bytes.\n\n";
  benchmark::PrintDefaultHelp();
}

int run(int argc, char** argv) {
  benchmark::Initialize(&argc, argv, print_help);
  argc = std::remove_if(argv + 1, argv + argc, force_strategy) - argv;
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  benchmark::AddCustomContext("isa", info().isa);
  benchmark::AddCustomContext("threads", std::to_string(get_num_threads()));

  Session session;
  for (const Case& each : kCases) {
    const auto body = [&](benchmark::State& state) { session.measure(state, each); };
    benchmark::RegisterBenchmark(each.name, body)->UseRealTime()->Unit(benchmark::kMicrosecond);
  }
  const std::size_t matches = benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
  return matches == 0 || session.failed() ? 1 : 0;
}

}  // namespace
}  // namespace segbin::bench

int main(int argc, char** argv) try {
  return segbin::bench::run(argc, argv);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
