// What the system allows this process, which in a container is less than the machine has.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

namespace segbin::core {

/// The tightest limits of a control group and of those above it.
struct CgroupLimits {
  /// The CPU quota, rounded up.
  std::optional<int> cpus;
  /// Memory and swap together, if there is at most `swap_bytes` of the latter.
  std::optional<std::int64_t> memory_bytes;
};

/// `membership` lists a process's groups as /proc/self/cgroup does, and `mounts` is their folder.
CgroupLimits read_cgroup_limits(const std::filesystem::path& membership,
                                const std::filesystem::path& mounts, std::int64_t swap_bytes);

/// This process's CPU quota, as it was when the library was loaded.
std::optional<int> cpu_quota() noexcept;

/// Whether that quota can run out.
bool is_held_by_quota() noexcept;

/// The memory and swap that this process may fill: no result larger than this can ever be written.
std::int64_t total_memory_bytes();

/// Whether memory that is mapped counts against a limit even if it is never used.
bool has_address_limit();

}  // namespace segbin::core
