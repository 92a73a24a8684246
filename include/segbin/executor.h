#pragma once

#include <functional>

namespace segbin {

/// Implement this to run segbin on your own thread pool. A call whose `Context::executor` is set
/// runs there, and starts no threads.
class Executor {
 public:
  virtual ~Executor() = default;

  /// How many jobs can run at once. `Plan::scratch_bytes` depends on it.
  virtual int threads() const noexcept = 0;

  /// Must call `job` once with each number from 0 to `jobs - 1`, and return when all have finished.
  ///
  /// The jobs may run on any threads, including the calling one, and in any order: none waits for
  /// another, and none throws. `jobs` is at most `threads()`. One segbin call may call this several
  /// times.
  virtual void run(int jobs, const std::function<void(int)>& job) noexcept = 0;
};

}  // namespace segbin
