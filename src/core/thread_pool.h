// segbin's own threads. A call never depends on them: the caller does every job that no worker has
// begun. A worker that finds its core in use "rests", and takes no jobs until the core is free.
#pragma once

#include <sys/types.h>

#include <atomic>
#include <functional>
#include <memory>
#include <vector>

#include "core/bell.h"

namespace segbin::core {

/// The workers of one calling thread, which alone may use the pool.
class ThreadPool {
 public:
  ThreadPool();
  ~ThreadPool();
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;

  /// As `Executor::run`. Workers start when they are first wanted, if the system lets them.
  void run(int jobs, const std::function<void(int)>& job) noexcept;

  /// How many of `wanted` threads have a core, the caller among them.
  int free_threads(int wanted);

  int size() const { return static_cast<int>(workers_.size()); }
  bool has_worker(pid_t thread) const;

 private:
  class Worker;

  void grow(int size) noexcept;

  std::vector<std::unique_ptr<Worker>> workers_;
  bool ran_short_ = false;  // Each retry would again use up the threads that remain.
  std::atomic<int> callers_core_ = -1;
  std::atomic<int> resting_ = 0;
  std::atomic<unsigned> requests_ = 0;  // Tells those that rest that they are still wanted.
  Bell job_done_;
};

}  // namespace segbin::core
