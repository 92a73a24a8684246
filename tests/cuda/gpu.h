// What tests do with a GPU, whether real or emulated. A CUDA error throws.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <functional>
#include <list>
#include <memory>
#include <memory_resource>
#include <span>
#include <vector>

#include "support/call.h"

namespace segbin::test {

void require(cudaError_t status);

/// On the current device. It does not wait for the default stream.
class Stream {
 public:
  Stream();
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream();

  cudaStream_t get() const { return stream_; }
  void wait() const { require(cudaStreamSynchronize(stream_)); }

  /// Captures what `queue_work` queues, and returns a function that launches the graph.
  std::function<void()> capture(const std::function<void()>& queue_work) const;

 private:
  cudaStream_t stream_ = nullptr;
};

/// `bytes` on the current device, which are `misalignment` past a multiple of 16.
class DeviceBytes {
 public:
  explicit DeviceBytes(std::size_t bytes, std::size_t misalignment = 0);

  std::span<std::byte> bytes() const { return bytes_; }

 private:
  std::shared_ptr<void> storage_;
  std::span<std::byte> bytes_;
};

/// Copies a dense view.
Array download(const TensorView& view, const Stream& stream);

/// Copies of a call's arguments on the current device, with their gaps and their alignment.
class DeviceViews {
 public:
  DeviceViews(const Views& on_host, const Stream& stream);

  const Views& views() const { return views_; }

  /// Each of these takes the arguments as they are now on the host.
  void upload() const;
  bool inputs_are_unchanged() const;

  void download_out() const;

 private:
  struct Copy {
    std::span<std::byte> host;
    DeviceBytes device;
  };

  MutableTensorView copy(const TensorView& view);

  const Stream& stream_;
  std::list<Copy> copies_;  // That of `out` is last.
  Views views_;
};

/// Gives dirty memory of the current device, in stream order.
class DeviceAllocator : public std::pmr::memory_resource {
 public:
  explicit DeviceAllocator(const Stream& stream) : stream_(stream) {}

  /// The size of each allocation so far.
  std::vector<std::size_t> sizes;
  int unreturned = 0;

 private:
  void* do_allocate(std::size_t bytes, std::size_t alignment) override;
  void do_deallocate(void* memory, std::size_t bytes, std::size_t alignment) override;
  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }

  const Stream& stream_;
};

/// The calls of `sample_calls()` that have CUDA kernels, each with an `out`.
std::vector<TestCall> cuda_sample_calls();

}  // namespace segbin::test
