#pragma once

#include <cstddef>
#include <memory_resource>
#include <optional>
#include <span>

#include "segbin/device.h"
#include "segbin/dims.h"
#include "segbin/dtype.h"

namespace segbin {

class Executor;

/// The resources of one call. None of them changes a bit of the result.
struct Context {
  /// The most threads to use; 0 means `get_num_threads()`, or all of `executor`'s. Small calls use
  /// fewer, and so do calls on a busy machine.
  int threads = 0;
  /// Supplies scratch memory, in at most one allocation made on the calling thread.
  /// Null means the heap. For a call on a GPU it must give memory of that GPU, and not reuse it
  /// before `stream` has finished with it; null then means a pool of segbin's. There, finding
  /// a `bincount`'s length or naming a bad id takes further, small, allocations.
  std::pmr::memory_resource* allocator = nullptr;
  /// Scratch memory of any alignment, used in place of `allocator`. It must hold
  /// `Plan::scratch_bytes`, and lie on the call's device. A call that can do without scratch
  /// memory, but is quicker with some, does without if this is too small or `allocator` is set.
  std::optional<std::span<std::byte>> workspace = std::nullopt;
  /// The `cudaStream_t` on which a call on a GPU queues its work. Null means the default stream.
  void* stream = nullptr;
  /// The pool on which a call on the CPU runs. Null means segbin's own.
  Executor* executor = nullptr;
};

/// What a call will give and need. `plan_f` has the parameters of the operator `f`. It checks all
/// but the elements' values, and so accepts views whose data is null.
struct Plan {
  DType dtype;
  Dims shape;
  /// Exact for views of the same layout and the same thread count. Set `Context::threads` if the
  /// call will run on another thread or the default may change first.
  std::size_t scratch_bytes;
  /// Where the call runs, and so where its result and scratch memory lie.
  Device device = {};
};

/// What to do with an id that names no segment or bin.
enum class OutOfRange {
  kRaise,  ///< Throw an `Error` that gives the first such position and its value.
  kDrop,   ///< Skip the entry, as for padding ids of -1.
};

}  // namespace segbin
