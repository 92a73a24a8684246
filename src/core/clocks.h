// A thread that is ready to run, and whose own clock falls behind the wall's, is sharing its core.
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
