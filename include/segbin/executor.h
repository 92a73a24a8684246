#pragma once

#include <functional>

namespace segbin {

/// A pool of the caller's. A call whose `Context` names one runs on it, and starts no thread.
class Executor {
 public:
  virtual ~Executor() = default;

  /// How many jobs can run at once. `Plan::scratch_bytes` depends on it.
  virtual int threads() const noexcept = 0;

  /// Calls `job` once with each number below `jobs`, and returns when all have finished.
  ///
  /// The jobs may run on any threads, the calling one too, and in any order: none waits for
  /// another, and none throws. There are at most `threads()`. A call may come here several times.
  virtual void run(int jobs, const std::function<void(int)>& job) noexcept = 0;
};

}  // namespace segbin
