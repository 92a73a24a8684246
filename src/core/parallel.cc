#include "core/parallel.h"

#include <omp.h>

#include <algorithm>
#include <functional>
#include <new>
#include <utility>

#include "core/float_mode.h"
#include "core/openmp_team.h"
#include "core/thread_pool.h"
#include "segbin/executor.h"
#include "segbin/runtime.h"

namespace segbin::core {
namespace {

/// The threads that help one calling thread without an executor: its OpenMP team while that is
/// spinning, and otherwise a pool of segbin's own.
class Helpers {
 public:
  void run(int jobs, const std::function<void(int)>& job) {
    if (pool_.size() == 0) look_for_team();
    // Where OpenMP binds threads to cores, the pool's would inherit the caller's one core.
    if (omp_get_proc_bind() != omp_proc_bind_false || is_team_ready()) {
      team_.run(std::max(jobs, get_num_threads()), jobs, job);
    } else {
      pool_.run(jobs, job);
    }
  }

  int free_threads(int wanted) {
    const int free = pool_.free_threads(wanted);
    if (free == wanted) return wanted;
    look_for_team();  // It may be what has taken the cores.
    return is_team_ready() ? wanted : free;
  }

 private:
  bool is_team_ready() { return omp_get_level() == 0 && team_.is_spinning(); }

  void look_for_team() {
    const int size = get_num_threads();
    if (size > 1 && omp_get_level() == 0) team_.look_for_threads(size, pool_);
  }

  OpenMpTeam team_;
  ThreadPool pool_;
};

// These have no destructor, so they stay valid for a call from another thread-local's destructor.
thread_local Helpers* helpers = nullptr;
thread_local bool must_work_alone = false;

/// Null if there is no memory for them.
Helpers* obtain_helpers() {
  struct Owner {
    ~Owner() {
      must_work_alone = true;
      Helpers* const owned = std::exchange(helpers, nullptr);
      if (!is_forked_child()) delete owned;  // A child would wait for threads that it lacks.
    }
  };
  if (helpers != nullptr) return helpers;
  helpers = new (std::nothrow) Helpers;
  if (helpers != nullptr) [[maybe_unused]]
    thread_local const Owner owner;
  return helpers;
}

/// How many of `wanted` threads OpenMP would grant, whose limits users expect to hold for segbin.
int within_openmp_limits(int wanted) {
  if (wanted == 1 || omp_get_active_level() >= omp_get_max_active_levels()) return 1;
  return std::min(wanted, omp_get_thread_limit());
}

/// Streaming stores are not ordered by the locks and atomics that hand a result to other threads.
void finish_streaming_stores() {
#ifdef __SSE__
  _mm_sfence();
#endif
}

}  // namespace

Context with_free_threads(const Context& context) {
  if (helpers == nullptr || context.threads != 0 || context.executor != nullptr ||
      context.workspace || context.allocator != nullptr) {
    return context;
  }
  Context held = context;
  held.threads = helpers->free_threads(get_num_threads());
  return held;
}

void detail::run_tasks(Threads threads, std::int64_t tasks, TaskFunction function,
                       const void* body) {
  Executor* const executor = threads.executor();
  int workers = threads.at_most(tasks).count();
  if (executor == nullptr) workers = within_openmp_limits(workers);
  if (workers == 1 || must_work_alone || (executor == nullptr && obtain_helpers() == nullptr)) {
    const StandardFloatMode mode;
    for (std::int64_t task = 0; task < tasks; ++task) function(body, task, 0);
    finish_streaming_stores();
    return;
  }

  std::atomic<std::int64_t> claimed = 0;
  const auto work = [&](int worker) {
    const StandardFloatMode mode;
    const bool was_alone = std::exchange(must_work_alone, true);
    // Each worker starts with the task of its own number, so that with one task a worker the next
    // phase or call finds its data in the same core's cache.
    for (std::int64_t task = worker; task < tasks;) {
      function(body, task, worker);
      if (tasks == workers) break;
      task = workers + claimed.fetch_add(1, std::memory_order_relaxed);
    }
    must_work_alone = was_alone;
    finish_streaming_stores();
  };
  const std::function<void(int)> job = std::cref(work);  // A reference needs no allocation.
  if (executor != nullptr) {
    executor->run(workers, job);
  } else {
    helpers->run(workers, job);
  }
}

}  // namespace segbin::core
