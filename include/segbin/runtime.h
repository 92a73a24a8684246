#pragma once

#include <string>
#include <vector>

#include "segbin/export.h"

namespace segbin {

/// Sets the most threads that a call uses, for segbin alone and in every thread of the process.
/// Throws `Error` unless `threads` is positive.
SEGBIN_API void set_num_threads(int threads);

/// The value given to `set_num_threads` or, until then, OpenMP's current setting. If that is its
/// default of all the cores, it is held to a container's CPU quota. It is 1 in a child made by
/// `fork()`, where the parent's threads no longer exist.
SEGBIN_API int get_num_threads() noexcept;

/// Returns to the system the freed blocks that segbin keeps for later calls.
SEGBIN_API void release_memory() noexcept;

struct Info {
  std::string version;
  /// The instruction set in use: the best available, unless `SEGBIN_ISA` names another.
  std::string isa;
  /// Those of "avx512", "avx2", "neon" and "portable" that this processor runs, best first.
  std::vector<std::string> available_isas;
  int threads;
  /// Whether this build has a CUDA back end.
  bool cuda;
};

/// Throws `Error`, as every operator does, if `SEGBIN_ISA` names no available instruction set.
SEGBIN_API Info info();

}  // namespace segbin
