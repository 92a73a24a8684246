// What the register API reports when NDEBUG is not defined.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "c_api/reg_compute/reg_vector.h"

namespace {

using testing::ElementsAre;
using testing::IsEmpty;

class RegisterChecks : public testing::Test {
 protected:
  RegisterChecks() {
    segbin::asc::set_report_handler([](const char* instruction, const char* problem) {
      reports_.push_back(std::string(instruction) + ": " + problem);
    });
  }

  static std::vector<std::string> take_reports() { return std::exchange(reports_, {}); }

  const vector_bool all_ = asc_create_mask_b8(PAT_ALL);
  alignas(32) std::uint16_t memory_[512] = {};

 private:
  static inline std::vector<std::string> reports_;
};

TEST_F(RegisterChecks, EveryLoadAndStoreReportsAMisalignedAddress) {
  const auto access_at = [this](int offset) {
    vector_u16 a, b;
    asc_loadalign(a, memory_ + offset);
    asc_loadalign(a, memory_, offset);
    asc_loadalign(a, memory_ + offset, 1, 0, all_);
    asc_loadalign_downsample(a, memory_ + offset);
    asc_loadalign_deintlv(a, b, memory_ + offset);
    asc_storealign(memory_ + offset, a, all_);
    asc_storealign(memory_, a, offset, all_);
    asc_storealign_intlv(memory_ + offset, a, b);
    return take_reports();
  };
  EXPECT_THAT(access_at(16), IsEmpty());
  const std::vector<std::string> reports = access_at(8);
  ASSERT_EQ(reports.size(), 8U);
  EXPECT_EQ(reports.back(), "asc_storealign_intlv: the address is not a multiple of 32");
}

TEST_F(RegisterChecks, ACounterIsReportedAsItWraps) {
  vector_u16 counters;
  asc_duplicate_scalar(counters, 65535 - 256);
  asc_frequency_histogram_bin0(counters, vector_u8{}, all_);
  EXPECT_THAT(take_reports(), IsEmpty());

  asc_frequency_histogram_bin0(counters, vector_u8{}, asc_create_mask_b8(PAT_VL2));
  EXPECT_THAT(take_reports(),
              ElementsAre("asc_frequency_histogram_bin0: a 16-bit counter overflows"));
  asc_storealign(memory_, counters, all_);
  EXPECT_EQ(memory_[0], 1);

  asc_duplicate_scalar(counters, 65535);
  asc_cumulative_histogram_bin1(counters, vector_u8{}, all_);
  EXPECT_THAT(take_reports(), ElementsAre(testing::StartsWith("asc_cumulative_histogram_bin1")));
}

TEST_F(RegisterChecks, ByDefaultTheFirstTenGoToStderr) {
  segbin::asc::set_report_handler(nullptr);
  testing::internal::CaptureStderr();
  vector_u16 values;
  for (int i = 0; i < 50; ++i) asc_loadalign(values, memory_ + 1);
  const std::string printed = testing::internal::GetCapturedStderr();
  EXPECT_THAT(printed, testing::StartsWith("asc_loadalign: the address is not a multiple of 32\n"));
  EXPECT_EQ(std::count(printed.begin(), printed.end(), '\n'), 10);
}

}  // namespace
