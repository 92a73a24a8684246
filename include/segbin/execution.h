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

/// The threads, memory and GPU stream that one call may use. None of them changes the result, even
/// in its last bit.
struct Context {
  /// The most threads to use. 0 means `get_num_threads()`, or all the threads of `executor`. Small
  /// calls use fewer, and so do calls on a busy machine.
  int threads = 0;
  /// Supplies scratch memory, in at most one allocation, which is made on the calling thread. Null
  /// means the heap.
  ///
  /// For a call on a GPU it must return memory of that GPU, and must not reuse it before `stream`
  /// has finished with it. Null then means segbin's own pool. On a GPU, finding the length of a
  /// `bincount` or reporting a bad id takes a few more small allocations.
  std::pmr::memory_resource* allocator = nullptr;
  /// Scratch memory of any alignment, used in place of `allocator`. It must hold
  /// `Plan::scratch_bytes`, and be on the call's device.
  ///
  /// Some calls use scratch memory only to be faster. These run without it if the workspace is too
  /// small, or if `allocator` is set in place of a workspace.
  std::optional<std::span<std::byte>> workspace = std::nullopt;
  /// The `cudaStream_t` on which a call on a GPU queues its work. Null means the default stream.
  void* stream = nullptr;
  /// The thread pool that runs a call on the CPU. Null means segbin's own.
  Executor* executor = nullptr;
};

/// What a call will return, and the scratch memory that it needs.
///
/// Each operator `f` has a function `plan_f` with the same parameters. It checks everything except
/// the values of the elements, and so accepts views whose data is null.
struct Plan {
  /// The dtype of the result.
  DType dtype;
  /// The shape of the result.
  Dims shape;
  /// The size that `Context::workspace` must have. Unless the plan's function says otherwise, it is
  /// exact for a call with the same layouts and thread count. Set `Context::threads` if the call
  /// will run on another thread, or if the default may change first.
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
