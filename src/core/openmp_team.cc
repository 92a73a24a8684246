#include "core/openmp_team.h"

#include <omp.h>
#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <mutex>

#include "core/thread_probe.h"

namespace segbin::core {
namespace {

using namespace std::chrono_literals;

constexpr Duration kCheckPeriod = 100us;
// A region that loses this much has waited for the scheduler.
constexpr Duration kStall = 1ms;
// The threads fall asleep in this time, unless the program uses them.
constexpr Duration kSpinTime = 30ms;
// After a stall or a costly check, wait this many times its duration before risking another.
constexpr int kBackOff = 16;

}  // namespace

/// The largest team, of at most `size`, whose threads the system is known to allow.
int OpenMpTeam::secure(int size) {
  if (size <= secured_ || ran_short_) return std::min(size, secured_);

  // The team starts under the lock, so that two callers do not count on the same room. A forked
  // child has one thread, and so never waits here.
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  const int possible = secured_ + count_startable_threads(size - secured_ + 1);
  ran_short_ = possible <= size;
  secured_ = ran_short_ ? std::max(secured_, possible / 2) : size;  // Half is left to the program.
  if (secured_ > 1) {
#pragma omp parallel num_threads(secured_)
    asm volatile("");  // Or the compiler removes the region.
  }
  return secured_;
}

void OpenMpTeam::run(int size, int jobs, const std::function<void(int)>& job) noexcept {
  const WallClock::time_point start = WallClock::now();
  size = secure(size);
  if (size == 1) {  // Even a region of one thread allocates.
    for (int number = 0; number < jobs; ++number) job(number);
    return;
  }

  std::atomic<Duration> longest = 0ns;
#pragma omp parallel num_threads(size)
  {
    const int member = omp_get_thread_num();
    if (member == 1 && !witness_) pthread_getcpuclockid(pthread_self(), &witness_.emplace());
    const Duration before = cpu_time();
    for (int number = member; number < jobs; number += omp_get_num_threads()) job(number);
    if (WallClock::now() - start > kStall) {
      const Duration used = cpu_time() - before;
      for (Duration seen = longest; seen < used && !longest.compare_exchange_weak(seen, used);) {
      }
    }
  }

  const WallClock::time_point end = WallClock::now();
  const Duration lost = end - start - longest.load();
  if (lost > std::max(kStall, (end - start) / 4)) {
    is_spinning_ = false;
    next_check_ = end + std::clamp<Duration>(kBackOff * lost, kSpinTime, 250ms);
  }
}

bool OpenMpTeam::is_spinning() {
  if (!witness_) return false;
  const WallClock::time_point now = WallClock::now();
  if (now < next_check_) return is_spinning_;
  const Duration before = cpu_time(*witness_);
  is_spinning_ = cpu_time(*witness_) > before;
  if (before == 0ns) witness_.reset();
  next_check_ = now + kCheckPeriod;
  return is_spinning_;
}

void OpenMpTeam::look_for_threads(int size, const ThreadPool& pool) {
  const WallClock::time_point start = WallClock::now();
  if (witness_ || ran_short_ || start < next_look_) return;
  const bool has_stranger = is_other_thread_running([&](pid_t id) { return pool.has_worker(id); });
  next_look_ = start + 4 * kBackOff * (WallClock::now() - start);
  if (!has_stranger) return;

  run(size, 0, {});
  // Threads that have hardly run were started by the region above, so the program does not use
  // OpenMP. Let them fall asleep.
  if (witness_ && cpu_time(*witness_) < WallClock::now() - start) {
    next_check_ = std::max(next_check_, WallClock::now() + kSpinTime);
  }
}

}  // namespace segbin::core
