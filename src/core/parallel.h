// The library's one use of OpenMP.
#pragma once

#include <atomic>
#include <cstdint>
#include <type_traits>

#include "core/arithmetic.h"
#include "segbin/execution.h"

namespace segbin::core {

/// How many threads a piece of work may use.
class Threads {
 public:
  /// All that the context allows.
  explicit Threads(const Context& context);

  /// As many as pay for work that would take one thread about `nanoseconds`.
  Threads for_work(double nanoseconds) const;

  Threads at_most(std::int64_t count) const;

  int count() const { return count_; }

  /// How many equal tasks to cut work into, for the threads to share out as they go.
  int balanced_tasks() const { return count_ == 1 ? 1 : 4 * count_; }

  /// The size of the OpenMP team, of which `count()` work. It stays the same from call to call,
  /// because libgomp ends the threads that a smaller team leaves out and must start them again.
  int team_size() const { return team_size_; }

 private:
  int count_;
  int team_size_;
};

namespace detail {
using TaskFunction = void (*)(const void* body, std::int64_t task, int worker);
void run_tasks(Threads threads, std::int64_t tasks, TaskFunction function, const void* body);
}  // namespace detail

/// Calls `body(task, worker)` for each task below `tasks`, in the standard floating-point mode.
///
/// `worker` is below both `threads.count()` and `tasks`, and no two running tasks share one, so it
/// can index scratch memory. OpenMP may grant fewer threads than asked: results must depend on the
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
