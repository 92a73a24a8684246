#pragma once

#include <cstdint>

#include "segbin/execution.h"

namespace segbin::core {

/// How many threads a piece of work may use, and whose they are.
class Threads {
 public:
  /// All that the context allows.
  explicit Threads(const Context& context);

  /// As many of them as are worth using for work that would take one thread about `nanoseconds`.
  Threads for_work(double nanoseconds) const;

  Threads at_most(std::int64_t count) const;

  int count() const { return count_; }

  /// How many equal tasks to cut work into, for the threads to share out as they go.
  int balanced_tasks() const { return count_ == 1 ? 1 : 4 * count_; }

  /// The caller's thread pool, or null for segbin's own threads.
  Executor* executor() const { return executor_; }

  /// For a problem that is solved as a step of another.
  Context context() const { return {.threads = count_, .executor = executor_}; }

 private:
  int count_;
  Executor* executor_;
};

/// Whether this process was made by `fork()`, and so lacks the threads that its parent had.
bool is_forked_child();

}  // namespace segbin::core
