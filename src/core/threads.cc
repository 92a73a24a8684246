#include "core/threads.h"

#include <omp.h>
#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>

#include "core/fail.h"
#include "core/limits.h"
#include "core/tuning.h"
#include "segbin/executor.h"
#include "segbin/runtime.h"

namespace segbin {
namespace {

// libgomp starts a team from an array on the stack, so an absurd request is capped.
constexpr int kMaxThreads = 1024;

std::atomic<int> chosen_threads = 0;

// A child's first parallel region would wait for ever on the threads of its parent's team. The
// handler is registered at load time, since another library may be the one that made the team.
std::atomic<bool> has_forked = false;
[[maybe_unused]] const int kForkHandlerStatus =
    pthread_atfork(nullptr, nullptr, [] { has_forked = true; });

int default_threads() {
  const int threads = omp_get_max_threads();
  const std::optional<int> quota = core::cpu_quota();
  if (!quota || threads <= *quota) return threads;
  // OpenMP counts the host's cores. The quota does not override a number that the user chose.
  static const int cores = omp_get_num_procs();
  static const bool is_chosen = std::getenv("OMP_NUM_THREADS") != nullptr;
  return is_chosen || threads != cores ? threads : *quota;
}

int usable_threads(const Context& context) {
  int threads = context.threads;
  if (context.executor != nullptr) {
    const int most = std::clamp(context.executor->threads(), 1, kMaxThreads);
    return threads <= 0 ? most : std::min(threads, most);
  }
  if (core::is_forked_child()) return 1;
  if (threads <= 0) threads = chosen_threads.load(std::memory_order_relaxed);
  if (threads <= 0) threads = default_threads();
  return std::min(threads, kMaxThreads);
}

}  // namespace

void set_num_threads(int threads) {
  if (threads < 1) {
    core::fail(ErrorCode::kInvalidValue, {"set_num_threads", "threads"}, "must be at least 1, got ",
               threads);
  }
  chosen_threads = threads;
}

int get_num_threads() noexcept { return usable_threads({}); }

namespace core {

Threads::Threads(const Context& context)
    : count_(usable_threads(context)), executor_(context.executor) {}

Threads Threads::for_work(double nanoseconds) const {
  const double worthwhile = nanoseconds / static_cast<double>(tuning().min_nanoseconds_per_thread);
  return at_most(static_cast<std::int64_t>(std::min<double>(worthwhile, count_)));
}

Threads Threads::at_most(std::int64_t count) const {
  Threads fewer = *this;
  fewer.count_ = static_cast<int>(std::clamp<std::int64_t>(count, 1, count_));
  return fewer;
}

bool is_forked_child() { return has_forked.load(std::memory_order_relaxed); }

}  // namespace core
}  // namespace segbin
