// One call's access to its GPU: every use of the CUDA runtime passes through here, and is checked.
#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory_resource>
#include <string_view>

#include "core/problems.h"
#include "core/scratch.h"
#include "segbin/device.h"
#include "segbin/execution.h"

namespace segbin::cuda {

inline constexpr int kBlockThreads = 256;
/// Any card gives a block this much shared memory without being asked.
inline constexpr int kUsualSharedBytes = 48 << 10;

struct Grid {
  /// How many blocks the work could occupy. The kernel may get fewer; see cuda/steps.h.
  std::int64_t blocks;
  int threads = kBlockThreads;
  std::size_t shared_bytes = 0;
};

inline Grid thread_for_each(std::int64_t items) { return {core::ceil_div(items, kBlockThreads)}; }

/// Makes the device current while it lives. As a memory resource, it gives stream-ordered memory.
class Queue : private std::pmr::memory_resource {
 public:
  Queue(std::string_view op, Device device, const Context& context);
  ~Queue() override;
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;

  cudaStream_t stream() const { return static_cast<cudaStream_t>(context_.stream); }
  std::int64_t processors() const { return processors_; }
  bool is_capturing() const;

  /// The `finish` that runs a plan; see core/scratch.h.
  auto with_scratch() const {
    return [this](std::size_t bytes, const auto& run) {
      const core::Outcome outcome = core::RunWithScratch{op_, context_}(bytes, run);
      check(free_status_, "free scratch memory");
      return outcome;
    };
  }

  /// Throws `Error` unless `status` is success. `action` completes "CUDA failed to".
  void check(cudaError_t status, std::string_view action) const;

  /// Throws `Error` if the stream is being captured. `reason` says why the call must wait.
  void require_may_wait(std::string_view reason) const;

  /// Runs `work` without disturbing a pending CUDA error. It is for code that would clear an error
  /// that the caller has not read yet, or report that error as its own.
  void keeping_last_error(const std::function<void()>& work) const;

  /// Whether a block can have this much shared memory.
  bool has_shared_memory(std::size_t bytes) const;

  /// How many blocks like those of `grid` the whole card runs at once.
  template <typename... Parameters>
  std::int64_t resident_blocks(void (*kernel)(Parameters...), const Grid& grid) const {
    allow_shared_memory(kernel, grid);
    int blocks = 0;
    check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, grid.threads,
                                                        grid.shared_bytes),
          "size a grid");
    return processors() * std::max(blocks, 1);
  }

  template <typename... Parameters, typename... Arguments>
  void launch(void (*kernel)(Parameters...), const Grid& grid,
              const Arguments&... arguments) const {
    if (grid.blocks == 0) return;
    allow_shared_memory(kernel, grid);
    const cudaLaunchConfig_t config = configure(grid);
    check(cudaLaunchKernelEx(&config, kernel, arguments...), "start a kernel");
  }

  void clear(void* memory, std::int64_t bytes) const;

  /// Waits for all that has been queued, and copies from the device.
  template <typename T>
  void fetch(const T* from, std::int64_t count, T* to) const {
    check(cudaMemcpyAsync(to, from, count * sizeof(T), cudaMemcpyDeviceToHost, stream()),
          "copy to the host");
    check(cudaStreamSynchronize(stream()), "finish the stream's work");
  }

 private:
  int most_shared_bytes() const;

  /// Always asks for the maximum, so that one thread cannot lower the limit while another is
  /// launching.
  template <typename... Parameters>
  void allow_shared_memory(void (*kernel)(Parameters...), const Grid& grid) const {
    if (grid.shared_bytes <= kUsualSharedBytes) return;
    check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                               most_shared_bytes()),
          "give a kernel more shared memory");
  }

  cudaLaunchConfig_t configure(const Grid& grid) const;

  void* do_allocate(std::size_t bytes, std::size_t alignment) override;
  void do_deallocate(void* memory, std::size_t bytes, std::size_t alignment) override;
  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }

  std::string_view op_;
  Device device_;
  Context context_;
  bool has_entered_ = false;
  int processors_ = 0;
  cudaError_t free_status_ = cudaSuccess;  // Kept, as memory is freed in a destructor.
};

}  // namespace segbin::cuda
