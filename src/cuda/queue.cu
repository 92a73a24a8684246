#include "cuda/queue.h"

#include <algorithm>
#include <future>
#include <new>

#include "core/fail.h"
#include "cuda/backend.h"
#include "cuda/devices.h"
#include "cuda/tuning.h"

namespace segbin::cuda {

Queue::Queue(std::string_view op, Device device, const Context& context)
    : op_(op), device_(device), context_(context) {
  if (context_.allocator == nullptr) context_.allocator = this;
  int callers_device = 0;
  check(cudaGetDevice(&callers_device), "find a GPU");
  check(cudaDeviceGetAttribute(&processors_, cudaDevAttrMultiProcessorCount, device.index),
        "find the GPU");
  has_entered_ = callers_device != device.index;
  if (has_entered_) check(enter_device(device.index), "select the GPU");
}

Queue::~Queue() {
  if (has_entered_) leave_device();
}

bool Queue::is_capturing() const {
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  check(cudaStreamIsCapturing(stream(), &status), "query the stream");
  return status != cudaStreamCaptureStatusNone;
}

void Queue::check(cudaError_t status, std::string_view action) const {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Clear the error, or a later call would report it as its own.
  const ErrorCode code = status == cudaErrorMemoryAllocation ? ErrorCode::kOutOfMemory
                         : status == cudaErrorInvalidDevice  ? ErrorCode::kInvalidDevice
                                                             : ErrorCode::kDeviceFailure;
  core::fail(code, op_, "CUDA failed to ", action, " (", device_,
             "): ", cudaGetErrorString(status));
}

void Queue::require_may_wait(std::string_view reason) const {
  if (!is_capturing()) return;
  core::fail(ErrorCode::kInvalidValue, op_, "cannot be captured in a CUDA graph, as it waits ",
             reason);
}

void Queue::keeping_last_error(const std::function<void()>& work) const {
  // `cudaStreamPerThread` names a different stream on each thread, so that work must stay on this
  // one.
  if (cudaPeekAtLastError() == cudaSuccess || stream() == cudaStreamPerThread) return work();
  const auto on_this_device = [&] {
    check(cudaSetDevice(device_.index), "select the GPU");
    work();
  };
  std::async(std::launch::async, on_this_device).get();  // Each thread has a last error of its own.
}

int Queue::most_shared_bytes() const {
  int bytes = 0;
  check(cudaDeviceGetAttribute(&bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin, device_.index),
        "query the shared memory");
  return bytes;
}

bool Queue::has_shared_memory(std::size_t bytes) const {
  return bytes <= kUsualSharedBytes || bytes <= static_cast<std::size_t>(most_shared_bytes());
}

void Queue::clear(void* memory, std::int64_t bytes) const {
  if (bytes > 0) check(cudaMemsetAsync(memory, 0, bytes, stream()), "clear memory");
}

cudaLaunchConfig_t Queue::configure(const Grid& grid) const {
  const std::int64_t most_blocks = processors() * tuning().blocks_per_processor;
  cudaLaunchConfig_t config = {};
  config.gridDim = dim3(static_cast<unsigned>(std::min(grid.blocks, most_blocks)));
  config.blockDim = dim3(grid.threads);
  config.dynamicSmemBytes = grid.shared_bytes;
  config.stream = stream();
  return config;
}

void* Queue::do_allocate(std::size_t bytes, std::size_t /*alignment*/) {
  void* memory = nullptr;
  if (is_capturing()) {  // A graph owns its memory, and no pool may be made meanwhile.
    check(cudaMallocAsync(&memory, bytes, stream()), "allocate scratch memory");
    return memory;
  }
  cudaMemPool_t pool = nullptr;
  check(find_scratch_pool(device_.index, &pool), "make a pool for scratch memory");
  check(cudaMallocFromPoolAsync(&memory, bytes, pool, stream()), "allocate scratch memory");
  return memory;
}

void Queue::do_deallocate(void* memory, std::size_t /*bytes*/, std::size_t /*alignment*/) {
  free_status_ = cudaFreeAsync(memory, stream());
}

bool is_built() noexcept { return true; }

std::int64_t total_memory_bytes(std::string_view op, Device device) {
  const Queue queue(op, device, {});
  std::size_t free = 0;
  std::size_t total = 0;
  queue.check(cudaMemGetInfo(&free, &total), "query the memory");
  return static_cast<std::int64_t>(total);
}

std::shared_ptr<void> allocate(std::string_view op, Device device, std::int64_t bytes,
                               const Context& context) {
  const Queue queue(op, device, context);
  queue.require_may_wait("for the memory of its result; pass out");
  void* memory = nullptr;
  queue.check(cudaMalloc(&memory, std::max<std::int64_t>(bytes, 1)), "allocate the result");
  return {memory, [index = device.index](void* allocated) {
            const bool has_entered = enter_device(index) == cudaSuccess;
            cudaFree(allocated);
            if (has_entered) leave_device();
          }};
}

}  // namespace segbin::cuda
