// Clocks for detecting a shared core: the CPU time of a thread that is ready to run falls behind
// the wall clock only if something else runs in its place.
#pragma once

#include <chrono>
#include <ctime>

namespace segbin::core {

using WallClock = std::chrono::steady_clock;
using Duration = std::chrono::nanoseconds;

/// How long a thread has run, or 0 if it has ended. It takes a system call.
inline Duration cpu_time(clockid_t thread = CLOCK_THREAD_CPUTIME_ID) {
  timespec time{};
  clock_gettime(thread, &time);
  return std::chrono::seconds(time.tv_sec) + Duration(time.tv_nsec);
}

}  // namespace segbin::core
