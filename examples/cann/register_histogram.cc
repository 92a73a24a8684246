// Counts the bytes of a buffer with the histogram instructions, and checks the result.
#include <cstdint>
#include <cstdio>

#include "c_api/asc_simd.h"

namespace {

constexpr uint32_t kRegisterBytes = sizeof(vector_uint8_t);
// The most whole registers that cannot overflow a 16-bit counter.
constexpr uint32_t kBytesPerRound = 255 * kRegisterBytes;

// Widens 128 counters and adds them to `totals`.
__simd_callee__ inline void add_counters(__ubuf__ uint32_t* totals, vector_uint16_t counters) {
  const vector_bool all = asc_create_mask_b32(PAT_ALL);
  vector_uint32_t halves[2];
  asc_unpack_lower(halves[0], counters);
  asc_unpack_upper(halves[1], counters);
  for (int half = 0; half < 2; ++half) {
    vector_uint32_t sum;
    asc_loadalign(sum, totals + 64 * half);
    asc_add(sum, sum, halves[half], all);
    asc_storealign(totals + 64 * half, sum, all);
  }
}

// A load always reads a whole register, so `data` is padded; the mask hides the padding.
__simd_vf__ inline void count_bytes(__ubuf__ uint8_t* data, uint32_t size,
                                    __ubuf__ uint32_t* totals) {
  const vector_bool all = asc_create_mask_b16(PAT_ALL);
  uint32_t remaining = size;
  while (remaining > 0) {
    vector_uint16_t low, high;
    asc_duplicate_scalar(low, uint16_t{0}, all);
    asc_duplicate_scalar(high, uint16_t{0}, all);
    for (uint32_t done = 0; done < kBytesPerRound && remaining > 0; done += kRegisterBytes) {
      vector_uint8_t values;
      asc_loadalign(values, data + (size - remaining));
      const vector_bool valid = asc_update_mask_b8(remaining);
      asc_frequency_histogram_bin0(low, values, valid);
      asc_frequency_histogram_bin1(high, values, valid);
    }
    add_counters(totals, low);
    add_counters(totals + 128, high);
  }
}

}  // namespace

int main() {
  constexpr uint32_t kSize = 200003;
  alignas(32) static uint8_t data[kSize + kRegisterBytes];
  uint32_t expected[256] = {};
  for (uint32_t i = 0; i < kSize; ++i) {
    data[i] = static_cast<uint8_t>(i % 2 == 0 ? 7 : i % 251);  // More sevens than 16 bits count.
    ++expected[data[i]];
  }

  alignas(32) uint32_t totals[256] = {};
  count_bytes(data, kSize, totals);

  int wrong = 0;
  for (int value = 0; value < 256; ++value) wrong += totals[value] != expected[value];
  std::printf("%u of %u bytes are sevens; %d wrong bins\n", totals[7], kSize, wrong);
  return wrong == 0 ? 0 : 1;
}
