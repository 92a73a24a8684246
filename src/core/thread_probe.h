// OpenMP prints and ends the process when it cannot start a thread, as under a cap on the address
// space or on the number of processes. The only way to learn beforehand whether it can is to try.
#pragma once

namespace segbin::core {

/// How many threads like OpenMP's the system lets this process start beside those it has, up to
/// `most`. It is 0 if the heap has no room for OpenMP's record of a team.
int count_startable_threads(int most);

}  // namespace segbin::core
