#include "core/limits.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <limits>
#include <string>

#ifdef __linux__
#include <sys/sysinfo.h>
#endif

#include "core/arithmetic.h"

namespace segbin::core {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t kUnlimited = std::numeric_limits<std::int64_t>::max();

/// The number in a file after `skipped` others. "max", -1 and a missing file all mean no limit.
std::int64_t read_limit(const fs::path& path, int skipped = 0) {
  std::ifstream file(path);
  std::int64_t value = -1;
  for (int i = 0; i <= skipped; ++i) {
    if (!(file >> value)) return kUnlimited;
  }
  return value >= 0 ? value : kUnlimited;
}

std::int64_t cpus_of(std::int64_t quota, std::int64_t period) {
  if (quota == kUnlimited || period == kUnlimited || period == 0) return kUnlimited;
  return std::max<std::int64_t>(ceil_div(quota, period), 1);
}

struct Machine {
  std::int64_t memory_bytes;
  std::int64_t swap_bytes;
};

Machine measure_machine() {
#ifdef __linux__
  if (struct sysinfo system{}; sysinfo(&system) == 0) {
    return {static_cast<std::int64_t>(system.totalram) * system.mem_unit,
            static_cast<std::int64_t>(system.totalswap) * system.mem_unit};
  }
#endif
  return {static_cast<std::int64_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE), 0};
}

CgroupLimits read_own_limits() noexcept {
  try {
    return read_cgroup_limits("/proc/self/cgroup", "/sys/fs/cgroup", measure_machine().swap_bytes);
  } catch (const std::exception&) {  // Memory ran out, which the call will report where it matters.
    return {};
  }
}

// Read at load time, so that no call allocates for it, and a forked child cannot hang on the lock
// of a half-initialised local static.
const CgroupLimits kOwnLimits = read_own_limits();

}  // namespace

CgroupLimits read_cgroup_limits(const fs::path& membership, const fs::path& mounts,
                                std::int64_t swap_bytes) {
  std::int64_t cpus = kUnlimited;
  std::int64_t memory = kUnlimited;
  std::int64_t with_swap = kUnlimited;
  std::ifstream lines(membership);
  // A line is "number:controllers:path". Version 2 names no controllers, and has other files.
  for (std::string number, controllers, group; std::getline(lines, number, ':') &&
                                               std::getline(lines, controllers, ':') &&
                                               std::getline(lines, group);) {
    const std::string listed = "," + controllers + ",";
    const auto has = [&](const char* name) { return listed.find(name) != std::string::npos; };
    // A container may see only its own group, as the root, and so none of the folders on the way.
    for (fs::path path = fs::path(group).relative_path();; path = path.parent_path()) {
      const fs::path folder = mounts / controllers / path;
      if (controllers.empty()) {
        const fs::path quota = folder / "cpu.max";
        cpus = std::min(cpus, cpus_of(read_limit(quota), read_limit(quota, 1)));
        memory = std::min(memory, read_limit(folder / "memory.max"));
        swap_bytes = std::min(swap_bytes, read_limit(folder / "memory.swap.max"));
      }
      if (has(",cpu,")) {
        cpus = std::min(cpus, cpus_of(read_limit(folder / "cpu.cfs_quota_us"),
                                      read_limit(folder / "cpu.cfs_period_us")));
      }
      if (has(",memory,")) {
        memory = std::min(memory, read_limit(folder / "memory.limit_in_bytes"));
        with_swap = std::min(with_swap, read_limit(folder / "memory.memsw.limit_in_bytes"));
      }
      if (path.empty()) break;
    }
  }
  if (memory < kUnlimited - swap_bytes) with_swap = std::min(with_swap, memory + swap_bytes);
  CgroupLimits limits;
  if (cpus <= std::numeric_limits<int>::max()) limits.cpus = static_cast<int>(cpus);
  if (with_swap < kUnlimited) limits.memory_bytes = with_swap;
  return limits;
}

std::optional<int> cpu_quota() noexcept { return kOwnLimits.cpus; }

bool is_held_by_quota() noexcept {
  return kOwnLimits.cpus && *kOwnLimits.cpus <= sysconf(_SC_NPROCESSORS_ONLN);
}

std::int64_t total_memory_bytes() {
  const Machine machine = measure_machine();
  return std::min(machine.memory_bytes + machine.swap_bytes,
                  kOwnLimits.memory_bytes.value_or(kUnlimited));
}

bool has_address_limit() {
  return std::ranges::any_of(std::array{RLIMIT_AS, RLIMIT_DATA}, [](auto resource) {
    rlimit limit{};
    return getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
  });
}

}  // namespace segbin::core
