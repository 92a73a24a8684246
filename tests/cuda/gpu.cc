#include "cuda/gpu.h"

#include <algorithm>
#include <cstdint>
#include <stdexcept>
#include <string>

#include "support/samples.h"

namespace segbin::test {
namespace {

/// From the lowest byte of any element to the highest.
std::span<std::byte> extent_of(const TensorView& view) {
  auto* low = static_cast<std::byte*>(const_cast<void*>(view.data()));
  if (view.size() == 0) return {low, 0};
  std::byte* high = low + size_of(view.dtype());
  for (int axis = 0; axis < view.rank(); ++axis) {
    const std::int64_t reach = (view.shape()[axis] - 1) * view.byte_strides()[axis];
    (reach < 0 ? low : high) += reach;
  }
  return {low, high};
}

std::vector<std::byte> download_bytes(std::span<const std::byte> bytes, const Stream& stream) {
  std::vector<std::byte> copy(bytes.size());
  if (!bytes.empty()) {
    require(cudaMemcpyAsync(copy.data(), bytes.data(), bytes.size(), cudaMemcpyDeviceToHost,
                            stream.get()));
  }
  stream.wait();
  return copy;
}

}  // namespace

void require(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

Stream::Stream() { require(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking)); }

Stream::~Stream() { cudaStreamDestroy(stream_); }

std::function<void()> Stream::capture(const std::function<void()>& queue_work) const {
  cudaGraph_t graph = nullptr;
  require(cudaStreamBeginCapture(stream_, cudaStreamCaptureModeGlobal));
  try {
    queue_work();
  } catch (...) {
    require(cudaStreamEndCapture(stream_, &graph));
    require(cudaGraphDestroy(graph));
    throw;
  }
  require(cudaStreamEndCapture(stream_, &graph));
  cudaGraphExec_t executable = nullptr;
  require(cudaGraphInstantiate(&executable, graph));
  require(cudaGraphDestroy(graph));
  const std::shared_ptr<std::remove_pointer_t<cudaGraphExec_t>> owner(executable,
                                                                      cudaGraphExecDestroy);
  return [this, owner] { require(cudaGraphLaunch(owner.get(), stream_)); };
}

DeviceBytes::DeviceBytes(std::size_t bytes, std::size_t misalignment) {
  void* memory = nullptr;
  require(cudaMalloc(&memory, std::max<std::size_t>(misalignment + bytes, 1)));
  storage_.reset(memory, cudaFree);
  bytes_ = {static_cast<std::byte*>(memory) + misalignment, bytes};
}

Array download(const TensorView& view, const Stream& stream) {
  return to_array({download_bytes(extent_of(view), stream).data(), view.dtype(), view.shape()});
}

DeviceViews::DeviceViews(const Views& on_host, const Stream& stream) : stream_(stream) {
  for (const auto& [name, view] : on_host.inputs) views_.inputs.emplace(name, copy(view));
  if (on_host.out) views_.out = copy(*on_host.out);
  upload();
}

MutableTensorView DeviceViews::copy(const TensorView& view) {
  const std::span<std::byte> host = extent_of(view);
  const DeviceBytes device(host.size(), reinterpret_cast<std::uintptr_t>(host.data()) % 16);
  copies_.push_back({host, device});
  int index = 0;
  require(cudaGetDevice(&index));
  const auto origin = static_cast<const std::byte*>(view.data()) - host.data();
  return MutableTensorView::from_byte_strides(device.bytes().data() + origin, view.dtype(),
                                              view.shape(), view.byte_strides(), view.byte_order())
      .on(Device::cuda(index));
}

void DeviceViews::upload() const {
  for (const auto& [host, device] : copies_) {
    require(cudaMemcpyAsync(device.bytes().data(), host.data(), host.size(), cudaMemcpyHostToDevice,
                            stream_.get()));
  }
}

bool DeviceViews::inputs_are_unchanged() const {
  return std::all_of(copies_.begin(), std::next(copies_.begin(), std::ssize(views_.inputs)),
                     [&](const Copy& copy) {
                       return std::ranges::equal(download_bytes(copy.device.bytes(), stream_),
                                                 copy.host);
                     });
}

void DeviceViews::download_out() const {
  std::ranges::copy(download_bytes(copies_.back().device.bytes(), stream_),
                    copies_.back().host.begin());
}

void* DeviceAllocator::do_allocate(std::size_t bytes, std::size_t /*alignment*/) {
  void* memory = nullptr;
  require(cudaMallocAsync(&memory, bytes, stream_.get()));
  require(cudaMemsetAsync(memory, static_cast<int>(kFiller), bytes, stream_.get()));
  sizes.push_back(bytes);
  ++unreturned;
  return memory;
}

void DeviceAllocator::do_deallocate(void* memory, std::size_t /*bytes*/,
                                    std::size_t /*alignment*/) {
  if (cudaFreeAsync(memory, stream_.get()) == cudaSuccess) --unreturned;
}

std::vector<TestCall> cuda_sample_calls() {
  std::vector<TestCall> calls;
  for (const TestCall& call : sample_calls()) {
    if (call.has_cuda_kernel) calls.push_back(with_out(call));
  }
  return calls;
}

}  // namespace segbin::test
