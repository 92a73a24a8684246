// Times a load-and-count loop over 64 MiB with the register API, and checks every run's counts.
#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdio>
#include <ctime>
#include <random>
#include <vector>

#include "c_api/asc_simd.h"

namespace {

struct alignas(32) Batch {
  std::uint8_t bytes[256];
};
using Histogram = std::array<std::uint32_t, 256>;

constexpr std::size_t kBytes = std::size_t{64} << 20;
constexpr std::size_t kBatchesPerFlush = 255;  // Any more could overflow a 16-bit counter.
constexpr int kRuns = 9;

Histogram count_with_registers(const std::vector<Batch>& data) {
  const vector_bool all = asc_create_mask_b8(PAT_ALL);
  Histogram totals{};
  for (std::size_t first = 0; first < data.size(); first += kBatchesPerFlush) {
    vector_uint16_t low, high;
    asc_duplicate_scalar(low, 0, all);
    asc_duplicate_scalar(high, 0, all);
    for (std::size_t i = first; i < std::min(first + kBatchesPerFlush, data.size()); ++i) {
      vector_uint8_t values;
      asc_loadalign(values, data[i].bytes);
      asc_frequency_histogram_bin0(low, values, all);
      asc_frequency_histogram_bin1(high, values, all);
    }
    alignas(32) std::uint16_t counts[256];
    asc_storealign(counts, low, all);
    asc_storealign(counts + 128, high, all);
    for (std::size_t value = 0; value < totals.size(); ++value) totals[value] += counts[value];
  }
  return totals;
}

// Prints the speed on bytes drawn evenly from `distinct` values. Returns false for wrong counts.
bool measure(unsigned distinct) {
  std::vector<Batch> data(kBytes / sizeof(Batch));
  Histogram expected{};
  std::mt19937 random(distinct);
  for (Batch& batch : data) {
    for (std::uint8_t& byte : batch.bytes) {
      byte = static_cast<std::uint8_t>(random() % distinct);
      ++expected[byte];
    }
  }

  std::array<double, kRuns> speeds{};
  for (double& speed : speeds) {
    const std::clock_t start = std::clock();  // Processor time, which other programs disturb less.
    const Histogram actual = count_with_registers(data);
    const double seconds = static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
    if (actual != expected) {
      std::fprintf(stderr, "wrong counts with %u distinct values\n", distinct);
      return false;
    }
    speed = kBytes / 1e6 / seconds;
  }
  std::sort(speeds.begin(), speeds.end());
  std::printf("%3u distinct values: median %.0f MB/s (%.0f to %.0f in %d runs)\n", distinct,
              speeds[kRuns / 2], speeds.front(), speeds.back(), kRuns);
  return true;
}

}  // namespace

int main() { return measure(256) && measure(16) && measure(2) ? 0 : 1; }
