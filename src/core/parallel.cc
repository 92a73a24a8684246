#include "core/parallel.h"

#include <omp.h>
#include <pthread.h>

#include <algorithm>
#include <cstdlib>
#include <mutex>

#include "core/fail.h"
#include "core/float_mode.h"
#include "core/limits.h"
#include "core/thread_probe.h"
#include "core/tuning.h"
#include "segbin/runtime.h"

namespace segbin {
namespace {

// libgomp starts a team from an array on the stack, so an absurd request is capped.
constexpr int kMaxThreads = 1024;

std::atomic<int> chosen_threads = 0;

// A child's first parallel region would wait for ever on the threads of its parent's pool. The
// handler is registered at load time, since another library may be the one that made the pool.
std::atomic<bool> is_forked_child = false;
[[maybe_unused]] const int kForkHandlerStatus =
    pthread_atfork(nullptr, nullptr, [] { is_forked_child = true; });

int default_threads() {
  const int threads = omp_get_max_threads();
  const std::optional<int> quota = core::cpu_quota();
  if (!quota || threads <= *quota) return threads;
  // OpenMP counts the host's cores. A number that the user chose stands.
  static const int cores = omp_get_num_procs();
  static const bool is_chosen = std::getenv("OMP_NUM_THREADS") != nullptr;
  return is_chosen || threads != cores ? threads : *quota;
}

int usable_threads(int requested) {
  if (is_forked_child.load(std::memory_order_relaxed)) return 1;
  if (requested <= 0) requested = chosen_threads.load(std::memory_order_relaxed);
  if (requested <= 0) requested = default_threads();
  return std::min(requested, kMaxThreads);
}

/// The size of a team, at most `wanted`, for which the system has shown that it has the threads.
/// Each calling thread has a team of its own, and asks only when that is to be larger than ever.
int secure_team(int wanted) {
  if (omp_get_active_level() >= omp_get_max_active_levels()) return 1;
  thread_local int secured = 1;
  thread_local bool ran_short = false;  // Asking again would each time take all that is left.
  if (wanted <= secured || ran_short) return std::min(wanted, secured);

  // The team starts under the lock, so that two callers do not count on the same room. A forked
  // child has one thread, and so never waits here.
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  const int possible = secured + core::count_startable_threads(wanted - secured + 1);
  ran_short = possible <= wanted;
  secured = ran_short ? std::max(secured, possible / 2) : wanted;  // Half is left to the program.
  if (secured > 1) {
#pragma omp parallel num_threads(secured)
    asm volatile("");  // Or the compiler removes the region.
  }
  return secured;
}

/// Streaming stores are not ordered by the locks and barriers that hand a result to other threads.
void finish_streaming_stores() {
#ifdef __SSE__
  _mm_sfence();
#endif
}

}  // namespace

void set_num_threads(int threads) {
  if (threads < 1) {
    core::fail(ErrorCode::kInvalidValue, {"set_num_threads", "threads"}, "must be at least 1, got ",
               threads);
  }
  chosen_threads = threads;
}

int get_num_threads() noexcept { return usable_threads(0); }

namespace core {

Threads::Threads(const Context& context)
    : count_(usable_threads(context.threads)), team_size_(count_) {}

Threads Threads::for_work(double nanoseconds) const {
  const double worthwhile = nanoseconds / static_cast<double>(tuning().min_nanoseconds_per_thread);
  return at_most(static_cast<std::int64_t>(std::min<double>(worthwhile, count_)));
}

Threads Threads::at_most(std::int64_t count) const {
  Threads fewer = *this;
  fewer.count_ = static_cast<int>(std::clamp<std::int64_t>(count, 1, count_));
  return fewer;
}

void detail::run_tasks(Threads threads, std::int64_t tasks, TaskFunction function,
                       const void* body) {
  const int wanted = threads.at_most(tasks).count();
  const int team_size = wanted == 1 ? 1 : secure_team(threads.team_size());
  if (team_size == 1) {
    const StandardFloatMode mode;
    for (std::int64_t task = 0; task < tasks; ++task) function(body, task, 0);
    finish_streaming_stores();
    return;
  }

  std::atomic<std::int64_t> claimed = 0;
#pragma omp parallel num_threads(team_size)
  {
    const int workers = std::min(wanted, omp_get_num_threads());
    const int worker = omp_get_thread_num();
    if (worker < workers) {
      const StandardFloatMode mode;
      // Each worker starts with the task of its own number, so that with one task a worker the
      // next phase or call finds its data in the same core's cache.
      for (std::int64_t task = worker; task < tasks;) {
        function(body, task, worker);
        if (tasks == workers) break;
        task = workers + claimed.fetch_add(1, std::memory_order_relaxed);
      }
      finish_streaming_stores();
    }
  }
}

}  // namespace core
}  // namespace segbin
