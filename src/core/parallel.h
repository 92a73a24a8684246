// The loops that share work among threads.
#pragma once

#include <atomic>
#include <cstdint>
#include <type_traits>

#include "core/arithmetic.h"
#include "core/threads.h"

namespace segbin::core {

/// `context`, limited to the threads that have a core at this moment. A plan for several threads
/// does more work in total, which is wasted if one thread has to do it all. The context is
/// unchanged where the caller may rely on a `Plan`.
Context with_free_threads(const Context& context);

namespace detail {
using TaskFunction = void (*)(const void* body, std::int64_t task, int worker);
void run_tasks(Threads threads, std::int64_t tasks, TaskFunction function, const void* body);
}  // namespace detail

/// Calls `body(task, worker)` for each task below `tasks`, in the standard floating-point mode.
///
/// `worker` is below both `threads.count()` and `tasks`, and no two running tasks share one, so it
/// can index scratch memory. Fewer threads may come than were asked for: results must depend on the
/// tasks alone. `body` must not throw.
template <typename Body>
void parallel_for(Threads threads, std::int64_t tasks, const Body& body) {
  const detail::TaskFunction call = [](const void* erased, std::int64_t task, int worker) {
    (*static_cast<const Body*>(erased))(task, worker);
  };
  detail::run_tasks(threads, tasks, call, &body);
}

/// As `parallel_for`, but returns whether every task returned true, and starts no more tasks after
/// one has not.
template <typename Body>
bool parallel_all(Threads threads, std::int64_t tasks, const Body& body) {
  std::atomic<bool> all = true;
  parallel_for(threads, tasks, [&](std::int64_t task, int worker) {
    if (all.load(std::memory_order_relaxed) && !body(task, worker)) {
      all.store(false, std::memory_order_relaxed);
    }
  });
  return all;
}

/// Cuts `count` like items into long runs and calls `body(run, worker)` for each, as `parallel_all`
/// does. Long runs keep threads off each other's cache lines and fresh pages, and having a few for
/// each thread evens out a core that is slow or late.
template <typename Body>
bool parallel_runs(Threads threads, std::int64_t count, const Body& body) {
  const std::int64_t runs = std::min<std::int64_t>(count, threads.balanced_tasks());
  return parallel_all(threads, runs, [&](std::int64_t run, int worker) {
    const Range items = Range{0, count}.part(run, runs);
    if constexpr (std::is_void_v<decltype(body(items, worker))>) {
      body(items, worker);
      return true;
    } else {
      return body(items, worker);
    }
  });
}

}  // namespace segbin::core
