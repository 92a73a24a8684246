// The limits of a container, and memory that a call leaves alone.
#include "core/limits.h"

#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <map>
#include <string>
#include <vector>

#include "segbin/segbin.h"

namespace segbin::test {
namespace {

namespace fs = std::filesystem;

/// `files` are those under the folder of the groups.
core::CgroupLimits limits_of(const std::string& membership,
                             const std::map<std::string, std::string>& files,
                             std::int64_t swap_bytes = 0) {
  const fs::path root = fs::path(testing::TempDir()) / ("cgroups" + std::to_string(getpid()));
  fs::create_directories(root);
  std::ofstream(root / "membership") << membership;
  for (const auto& [name, text] : files) {
    fs::create_directories((root / name).parent_path());
    std::ofstream(root / name) << text << '\n';
  }
  const core::CgroupLimits limits = core::read_cgroup_limits(root / "membership", root, swap_bytes);
  fs::remove_all(root);
  return limits;
}

TEST(Cgroups, TakeTheTightestLimitsOnTheWayUp) {
  const core::CgroupLimits limits = limits_of("0::/pod/box\n",
                                              {{"pod/cpu.max", "250000 100000"},
                                               {"pod/box/cpu.max", "max 100000"},
                                               {"pod/memory.max", "9000"},
                                               {"pod/box/memory.max", "5000"},
                                               {"pod/box/memory.swap.max", "100"}},
                                              700);
  EXPECT_EQ(limits.cpus, 3);
  EXPECT_EQ(limits.memory_bytes, 5100);
}

TEST(Cgroups, OfTheFirstVersionMayBeSeenOnlyAsTheRoot) {
  const core::CgroupLimits limits =
      limits_of("5:cpuset:/\n4:cpu,cpuacct:/host/box\n3:memory:/host/box\n0::/\n",
                {{"cpu,cpuacct/cpu.cfs_quota_us", "50000"},
                 {"cpu,cpuacct/cpu.cfs_period_us", "100000"},
                 {"memory/memory.limit_in_bytes", "4096"}},
                700);
  EXPECT_EQ(limits.cpus, 1);
  EXPECT_EQ(limits.memory_bytes, 4796);
}

TEST(Cgroups, MayHaveNoLimit) {
  for (const char* membership : {"", "0::/\n", "1:cpu:/\n", "not a list"}) {
    const core::CgroupLimits limits = limits_of(membership, {{"cpu.max", "max 100000"},
                                                             {"memory.max", "max"},
                                                             {"cpu/cpu.cfs_quota_us", "-1"},
                                                             {"cpu/cpu.cfs_period_us", "100000"}});
    EXPECT_EQ(limits.cpus, std::nullopt) << membership;
    EXPECT_EQ(limits.memory_bytes, std::nullopt) << membership;
  }
}

std::int64_t pages_in_memory(const Tensor& tensor) {
  const std::int64_t bytes = tensor.size() * size_of(tensor.dtype());
  std::vector<unsigned char> pages(bytes / getpagesize() + 1);
  EXPECT_EQ(mincore(tensor.data(), bytes, pages.data()), 0);
  return std::ranges::count_if(pages, [](unsigned char page) { return (page & 1) != 0; });
}

TEST(SparseResults, TakeMemoryOnlyWhereTheyAreWritten) {
  constexpr std::int64_t kLast = 1 << 22;
  const std::vector<std::int64_t> ids{0, kLast, kLast};
  const std::vector<float> values{1, 2, 4};
  const std::vector<int> classes{0, 2047, 2047};
  const std::pair<Tensor, double> results[] = {
      {bincount(ids), 2},
      {bincount(ids, {.weights = values}), 6},
      {dense_bincount(ids, kLast + 1), 2},
      {confusion_matrix(classes, classes, 2048), 2},
      {segment_sum(values, ids, kLast + 1), 6},
      {segment_sum(values, ids, kLast + 1, {.precise = true}), 6}};
  for (const auto& [result, last] : results) {
    EXPECT_EQ(pages_in_memory(result), 2);
    const auto check = [expected = last](const auto& all) {
      EXPECT_EQ(all.front(), 1);
      EXPECT_EQ(all.back(), expected);
      EXPECT_EQ(std::ranges::count(all, 0), std::ssize(all) - 2);
    };
    result.dtype() == DType::kInt64 ? check(result.values<std::int64_t>())
                                    : check(result.values<float>());
  }
}

}  // namespace
}  // namespace segbin::test
