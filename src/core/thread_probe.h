// What the system can tell of this process's threads.
#pragma once

#include <sys/types.h>

#include <functional>

namespace segbin::core {

/// How many threads like OpenMP's the system lets this process start beside those it has, up to
/// `most`. It is 0 if the heap has no room for OpenMP's record of a team.
///
/// OpenMP prints and ends the process when it cannot start a thread, as under a cap on the address
/// space or on the number of processes. The only way to learn beforehand whether it can is to try.
int count_startable_threads(int most);

/// Whether a thread of this process is running or ready to, other than this one and those that
/// `is_known`. It reads a file for each, and is false if it cannot.
bool is_other_thread_running(const std::function<bool(pid_t)>& is_known);

}  // namespace segbin::core
