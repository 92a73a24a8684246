// The register API as a release build has it: at -O3, with NDEBUG.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <random>
#include <type_traits>
#include <vector>

#include "c_api/asc_simd.h"

namespace {

using testing::Each;
using testing::ElementsAre;
using Ints = std::vector<std::int64_t>;

static_assert(sizeof(vector_u8) == 256 && sizeof(vector_u16) == 256 && sizeof(vector_u32) == 256);
static_assert(sizeof(vector_s8) == 256 && sizeof(vector_s16) == 256 && sizeof(vector_s32) == 256);
static_assert(sizeof(vector_bool) == 32 && std::is_trivial_v<vector_uint16_t>);

template <typename T>
using Register = segbin::asc::Register<T>;

// `count` values: first, first + step, ...
Ints ramp(std::size_t count, std::int64_t first = 0, std::int64_t step = 1) {
  Ints values(count);
  for (std::size_t i = 0; i < count; ++i) values[i] = first + step * static_cast<std::int64_t>(i);
  return values;
}

Ints padded(Ints values, std::size_t count, std::int64_t fill = 0) {
  values.resize(count, fill);
  return values;
}

template <typename T>
struct alignas(32) Buffer : std::array<T, 1024> {
  explicit Buffer(const Ints& values) : std::array<T, 1024>{} {
    std::copy(values.begin(), values.end(), this->begin());
  }

  Ints head(std::size_t count) const { return {this->begin(), this->begin() + count}; }
};

template <typename T>
Register<T> loaded(const Ints& values) {
  Register<T> result;
  asc_loadalign(result, Buffer<T>(values).data());
  return result;
}

template <typename T>
Ints lanes(const Register<T>& source) {
  Buffer<T> buffer({});
  std::memcpy(buffer.data(), &source, 256);
  return buffer.head(256 / sizeof(T));
}

Ints set_bits(const vector_bool& mask) {
  Ints positions;
  for (int bit = 0; bit < 256; ++bit) {
    if ((reinterpret_cast<const std::uint8_t*>(&mask)[bit / 8] >> (bit % 8)) & 1) {
      positions.push_back(bit);
    }
  }
  return positions;
}

vector_bool first_bytes(std::uint32_t count) { return asc_update_mask_b8(count); }

TEST(Registers, PatternsSetTheLowestBitOfEachActiveLane) {
  const auto check = [](auto create, std::int64_t width) {
    const std::size_t count = 256 / width;
    const auto expect_lowest = [&](auto pattern, std::size_t active) {
      EXPECT_EQ(set_bits(create(pattern)), ramp(std::min(active, count), 0, width)) << pattern;
    };
    expect_lowest(PAT_ALL, count);
    expect_lowest(__cce_simd::PAT_ALLF, 0);
    expect_lowest(PAT_H, count / 2);
    expect_lowest(PAT_Q, count / 4);
    expect_lowest(PAT_VL3, 3);
    std::size_t length = 1;
    for (const auto pattern :
         {PAT_VL1, PAT_VL2, PAT_VL4, PAT_VL8, PAT_VL16, PAT_VL32, PAT_VL64, PAT_VL128}) {
      expect_lowest(pattern, length);
      length *= 2;
    }
    EXPECT_EQ(set_bits(create(PAT_M3)), ramp(count / 3 + 1, 0, 3 * width));
    EXPECT_EQ(set_bits(create(PAT_M4)), ramp(count / 4, 0, 4 * width));
  };
  check(asc_create_mask_b8, 1);
  check(asc_create_mask_b16, 2);
  check(asc_create_mask_b32, 4);
}

TEST(Registers, UpdateMaskCountsDownToZero) {
  std::uint32_t remaining = 256 + 128 + 64 + 5;
  EXPECT_EQ(set_bits(asc_update_mask_b8(remaining)), ramp(256));
  EXPECT_EQ(set_bits(asc_update_mask_b16(remaining)), ramp(128, 0, 2));
  EXPECT_EQ(set_bits(asc_update_mask_b32(remaining)), ramp(64, 0, 4));
  EXPECT_EQ(remaining, 5U);
  EXPECT_EQ(set_bits(asc_update_mask_b16(remaining)), ramp(5, 0, 2));
  EXPECT_EQ(set_bits(asc_update_mask_b8(remaining)), Ints{});
  EXPECT_EQ(remaining, 0U);
}

TEST(Registers, HistogramsAccumulateWhatAPlainLoopCounts) {
  std::mt19937 random(1);
  vector_u16 counters[4] = {};
  Ints expected[4] = {Ints(128), Ints(128), Ints(128), Ints(128)};
  Ints values(256);
  std::array<std::uint8_t, 32> bits{};
  for (int round = 0; round < 200; ++round) {
    // Some rounds keep the values or the mask of the last, or both.
    if (round % 3 != 1) {
      const unsigned distinct = round % 4 == 0 ? 2 : 256;
      for (std::int64_t& value : values) value = (127 + random() % distinct) % 256;
    }
    if (round % 5 < 3) {
      for (std::uint8_t& byte : bits) byte = random() % 2 ? random() : random() % 2 * 0xFF;
    }
    vector_bool mask;
    std::memcpy(&mask, bits.data(), sizeof mask);
    const vector_u8 source = loaded<std::uint8_t>(values);
    asc_frequency_histogram_bin0(counters[0], source, mask);
    asc_frequency_histogram_bin1(counters[1], source, mask);
    asc_cumulative_histogram_bin0(counters[2], source, mask);
    asc_cumulative_histogram_bin1(counters[3], source, mask);
    for (const std::int64_t lane : set_bits(mask)) {
      for (int n = 0; n < 128; ++n) {
        expected[0][n] += values[lane] == n;
        expected[1][n] += values[lane] == n + 128;
        expected[2][n] += values[lane] <= n;
        expected[3][n] += values[lane] <= n + 128;
      }
    }
  }
  for (int i = 0; i < 4; ++i) EXPECT_EQ(lanes(counters[i]), expected[i]) << i;
}

TEST(Registers, ACumulativeBin1IncludesTheLowValues) {
  vector_u16 counters{};
  asc_cumulative_histogram_bin1(counters, loaded<std::uint8_t>(ramp(256)), first_bytes(256));
  EXPECT_EQ(lanes(counters), ramp(128, 129));
}

TEST(Registers, AReleaseBuildWrapsAndReportsNothing) {
  segbin::asc::set_report_handler([](const char*, const char* text) { ADD_FAILURE() << text; });
  vector_u8 zeros;
  asc_loadalign(zeros, Buffer<std::uint8_t>({}).data() + 1);
  vector_u16 counters = loaded<std::uint16_t>({65530, 9});
  asc_frequency_histogram_bin0(counters, zeros, asc_create_mask_b8(PAT_ALL));
  EXPECT_EQ(lanes(counters), padded({250, 9}, 128));
  segbin::asc::set_report_handler(nullptr);
}

TEST(Registers, ArithmeticWrapsAndZeroesInactiveLanes) {
  const vector_bool two = asc_create_mask_b32(PAT_VL2);
  vector_s32 a = loaded<std::int32_t>({INT32_MAX, 6, 100});
  const vector_int32_t b = loaded<std::int32_t>({1, -3, 100});
  vector_s32 result;
  asc_and(result, a, b, two);
  EXPECT_EQ(lanes(result), padded({1, 4}, 64));
  asc_add_scalar(result, b, -2, two);
  EXPECT_EQ(lanes(result), padded({-1, -5}, 64));
  asc_select(result, a, b, asc_create_mask_b32(PAT_VL1));
  EXPECT_EQ(lanes(result), padded({INT32_MAX, -3, 100}, 64));
  asc_add(a, a, b, two);
  EXPECT_EQ(lanes(a), padded({INT32_MIN, 3}, 64));
  asc_sub(a, a, b, two);
  EXPECT_EQ(lanes(a), padded({INT32_MAX, 6}, 64));
}

TEST(Registers, DuplicateFillsTheActiveLanes) {
  vector_s16 result;
  asc_duplicate_scalar(result, -5);
  EXPECT_THAT(lanes(result), Each(-5));
  asc_duplicate_scalar(result, std::int16_t{7}, first_bytes(5));
  EXPECT_EQ(lanes(result), padded({7, 7, 7}, 128));
}

TEST(Registers, EqualityNeedsAnActiveLane) {
  vector_bool mask = first_bytes(4);
  asc_eq_scalar(mask, loaded<std::uint8_t>({200, 1, 200, 2, 200}), 200, mask);
  EXPECT_THAT(set_bits(mask), ElementsAre(0, 2));
}

TEST(Registers, ShufflesMayOverwriteTheirSources) {
  vector_u16 low = loaded<std::uint16_t>(ramp(128, 40000));
  vector_u16 high = loaded<std::uint16_t>(ramp(128, 40128));
  asc_deintlv(low, high, low, high);
  EXPECT_EQ(lanes(low), ramp(128, 40000, 2));
  EXPECT_EQ(lanes(high), ramp(128, 40001, 2));
  asc_unpack_lower((vector_u32&)low, low);
  asc_unpack_upper((vector_u32&)high, high);
  EXPECT_EQ(lanes((vector_u32&)low), ramp(64, 40000, 2));
  EXPECT_EQ(lanes((vector_u32&)high), ramp(64, 40129, 2));
}

TEST(Registers, LoadsPickTheirElements) {
  const Buffer<std::uint32_t> memory(ramp(1024));
  vector_u32 a, b;
  asc_loadalign(a, memory.data() + 16, -8);
  EXPECT_EQ(lanes(a), ramp(64, 8));
  asc_loadalign_downsample(a, memory.data() + 8);
  EXPECT_EQ(lanes(a), ramp(64, 8, 2));
  asc_loadalign_deintlv(a, b, memory.data());
  EXPECT_EQ(lanes(a), ramp(64, 0, 2));
  EXPECT_EQ(lanes(b), ramp(64, 1, 2));
  asc_loadalign(a, memory.data(), 3, 1, first_bytes(33));
  EXPECT_EQ(lanes(a), padded({8, 9, 10, 11, 12, 13, 14, 15, 32, 33, 34, 35, 36, 37, 38, 39}, 64));
}

TEST(Registers, StoresWriteNothingButTheirLanes) {
  Buffer<std::uint32_t> memory(Ints(1024, 999));
  const vector_u32 even = loaded<std::uint32_t>(ramp(64, 0, 2));
  asc_storealign(memory.data(), even, asc_create_mask_b32(PAT_VL2));
  asc_storealign(memory.data(), even, 8, asc_create_mask_b32(PAT_VL3));
  EXPECT_EQ(memory.head(99), padded({0, 2, 999, 999, 999, 999, 999, 999, 0, 2, 4}, 99, 999));
  asc_storealign_intlv(memory.data(), even, loaded<std::uint32_t>(ramp(64, 1, 2)));
  EXPECT_EQ(memory.head(129), padded(ramp(128), 129, 999));
}

// Out of line, the compiler knows only by their types whether the two references can be one.
[[gnu::noinline]] vector_s16 write_through_both(vector_s16& wide, vector_u8& narrow,
                                                const vector_u8& bytes) {
  wide = vector_s16{};
  narrow = bytes;
  return wide;
}

TEST(Registers, CastsSeeTheSameBytes) {
  vector_s16 wide;
  const vector_u8 bytes = loaded<std::uint8_t>({1, 2, 0xFE, 0xFF});
  EXPECT_EQ(lanes(write_through_both(wide, (vector_u8&)wide, bytes)), padded({0x201, -2}, 128));

  vector_u16 counters{};
  asc_duplicate_scalar(wide, 0x0305);
  asc_frequency_histogram_bin0(counters, (vector_u8&)wide, asc_create_mask_b8(PAT_ALL));
  EXPECT_EQ(lanes(counters), padded({0, 0, 0, 128, 0, 128}, 128));
}

template <auto kPattern>
__global__ __aicore__ void copy_kernel(__gm__ std::uint8_t* to, __gm__ std::uint8_t* from) {
  using namespace __cce_simd;
  const auto copy = [](__ubuf__ std::uint16_t* dst, __ubuf__ std::uint16_t* src) __simd_callee__ {
    vector_u16 values;
    asc_loadalign(values, src);
    asc_storealign(dst, values, asc_create_mask_b16(kPattern));
  };
  copy(reinterpret_cast<__ubuf__ std::uint16_t*>(to), (__ubuf__ std::uint16_t*)from);
}

TEST(Registers, QualifiersGoWhereKernelsPutThem) {
  Buffer<std::uint8_t> from(ramp(256, 1));
  Buffer<std::uint8_t> to({});
  copy_kernel<PAT_VL2>(to.data(), from.data());
  EXPECT_THAT(to.head(5), ElementsAre(1, 2, 3, 4, 0));
}

}  // namespace
