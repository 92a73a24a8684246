#pragma once

#include <string>
#include <vector>

#include "segbin/export.h"

namespace segbin {

/// Sets the most threads that a call uses, for segbin alone and in every thread of the process.
/// Throws `Error` unless `threads` is positive.
SEGBIN_API void set_num_threads(int threads);

/// The most threads that a call uses: the value given to `set_num_threads` or, until then, OpenMP's
/// current setting. OpenMP's default of all the cores is reduced to a container's CPU quota. In a
/// child made by `fork()` it is 1, because the parent's threads do not exist there.
SEGBIN_API int get_num_threads() noexcept;

/// Returns to the system the freed blocks that segbin keeps for later calls.
SEGBIN_API void release_memory() noexcept;

/// The result of `info`.
struct Info {
  /// The library's version, as "major.minor.patch".
  std::string version;
  /// The instruction set in use: the best available, unless `SEGBIN_ISA` names another.
  std::string isa;
  /// Those of "avx512", "avx2", "neon" and "portable" that this processor runs, best first.
  std::vector<std::string> available_isas;
  /// The value of `get_num_threads()`.
  int threads;
  /// Whether this build has a CUDA back end.
  bool cuda;
};

/// Describes this build and how it runs on this machine. Like every operator, it throws `Error` if
/// `SEGBIN_ISA` names no available instruction set.
SEGBIN_API Info info();

}  // namespace segbin
