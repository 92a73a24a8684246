// After a parallel region, as after each operator of torch, OpenMP's threads spin on their cores
// for milliseconds. A call that follows at once can have those cores only by using those threads.
// At any other time they are best left alone: a region waits for every thread, even one that has no
// core.
#pragma once

#include <ctime>
#include <functional>
#include <optional>

#include "core/clocks.h"
#include "core/thread_pool.h"

namespace segbin::core {

/// The OpenMP threads of one calling thread, which alone may use the team.
class OpenMpTeam {
 public:
  /// As `Executor::run`, on a team of `size`. That should be the same from call to call, because
  /// libgomp ends the threads that a smaller team leaves out and must start them again.
  void run(int size, int jobs, const std::function<void(int)>& job) noexcept;

  /// Whether its threads are waiting for work on cores of their own. False until they are known.
  bool is_spinning();

  /// Finds the team's threads by running an empty region. That would start threads if there were
  /// none, so it does so only if some unknown thread of the process is running.
  void look_for_threads(int size, const ThreadPool& pool);

 private:
  int secure(int size);

  int secured_ = 1;
  bool ran_short_ = false;  // Each retry would again use up the threads that remain.

  std::optional<clockid_t> witness_;  // The clock of one thread, which stands for all.
  bool is_spinning_ = false;
  WallClock::time_point next_check_;  // Until then, `is_spinning_` stands.
  WallClock::time_point next_look_;
};

}  // namespace segbin::core
