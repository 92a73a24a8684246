// Two small GPUs, which share the host's memory.
#include <cuda.h>
#include <cuda_runtime.h>

#include <cstring>
#include <map>
#include <memory>
#include <mutex>
#include <string_view>
#include <utility>
#include <vector>

#include "shim/memory.h"

namespace shim {
namespace {

constexpr int kDevices = 2;
constexpr int kDeviceNumbers[kDevices] = {0, 1};
constexpr int kProcessors = 2;
constexpr std::size_t kMemoryBytes = std::size_t{8} << 30;
constexpr int kUsualSharedBytes = 48 << 10;
constexpr int kMostSharedBytes = 99 << 10;
constexpr int kProcessorThreads = 1536;

struct Runtime {
  std::mutex mutex;
  std::map<void*, std::shared_ptr<Memory>> allocations;
  std::map<Stream*, std::unique_ptr<Stream>> streams;
  std::map<std::pair<int, Kernel>, int> shared_bytes;  // What was asked for, on each device.
  int calls_until_failure = 0;
};

Runtime& runtime() {
  static auto* const state = new Runtime;  // A result may outlive static objects.
  return *state;
}

thread_local int current_device = 0;
thread_local std::vector<int> devices_below;  // On the stack of contexts.
thread_local bool is_used[kDevices] = {};
thread_local cudaError_t last_error = cudaSuccess;

/// Every call of the runtime is made through this. `action` returns an error or nothing.
template <typename Action>
cudaError_t call(const Action& action) {
  const std::lock_guard lock(runtime().mutex);
  cudaError_t error = cudaSuccess;
  if (runtime().calls_until_failure > 0 && --runtime().calls_until_failure == 0) {
    error = cudaErrorUnknown;
  } else if constexpr (std::is_void_v<decltype(action())>) {
    action();
  } else {
    error = action();
  }
  if (error != cudaSuccess) last_error = error;
  return error;
}

/// Calls `action` with the stream, and finishes the default stream's work.
template <typename Action>
cudaError_t call_on(Stream* stream, const Action& action) {
  return call([&] {
    is_used[current_device] = true;
    if (stream != nullptr) {
      return runtime().streams.contains(stream) ? action(*stream) : cudaErrorInvalidResourceHandle;
    }
    Stream immediate;
    immediate.device = current_device;
    const cudaError_t error = action(immediate);
    immediate.finish();
    return error;
  });
}

bool is_device(int device) { return device >= 0 && device < kDevices; }

bool is_any_stream_capturing() {
  return std::ranges::any_of(runtime().streams, [](const auto& at) { return !!at.first->capture; });
}

bool may_have(Kernel kernel, std::size_t shared_bytes) {
  const std::lock_guard lock(runtime().mutex);
  const auto asked = runtime().shared_bytes.find({current_device, kernel});
  return std::cmp_less_equal(
      shared_bytes, asked != runtime().shared_bytes.end() ? asked->second : kUsualSharedBytes);
}

cudaError_t allocate(void** address, std::size_t bytes) {
  if (bytes > kMemoryBytes) return cudaErrorMemoryAllocation;
  auto memory = std::make_shared<Memory>(bytes);
  *address = memory->data();
  runtime().allocations[*address] = std::move(memory);
  return cudaSuccess;
}

}  // namespace

cudaError_t submit(cudaStream_t stream, Work work) {
  return call_on(stream, [&](Stream& on) {
    if (on.device != current_device) return cudaErrorInvalidResourceHandle;
    on.add(std::move(work));
    return cudaSuccess;
  });
}

cudaError_t allow_shared_memory(Kernel kernel, int bytes) {
  return call([&] {
    if (bytes > kMostSharedBytes) return cudaErrorInvalidValue;
    runtime().shared_bytes[{current_device, kernel}] = bytes;
    return cudaSuccess;
  });
}

cudaError_t resident_blocks(int* blocks, Kernel kernel, int threads, std::size_t shared_bytes) {
  const int by_memory = may_have(kernel, shared_bytes)
                            ? kMostSharedBytes / std::max(static_cast<int>(shared_bytes), 1)
                            : 0;
  return call([&] { *blocks = std::min(kProcessorThreads / threads, by_memory); });
}

cudaError_t launch(Kernel kernel, const cudaLaunchConfig_t& config, Work thread_body) {
  const unsigned blocks = config.gridDim.x;
  const unsigned threads = config.blockDim.x;
  if (blocks == 0 || blocks >= 1U << 31 || threads == 0 || threads > 1024 ||
      !may_have(kernel, config.dynamicSmemBytes)) {
    return call([] { return cudaErrorInvalidConfiguration; });
  }
  return submit(config.stream, [=, body = std::move(thread_body)] {
    run_kernel(blocks, threads, config.dynamicSmemBytes, body);
  });
}

bool fail_call(int nth) { return std::exchange(runtime().calls_until_failure, nth) == 0; }

bool has_used(int device) { return is_used[device]; }

}  // namespace shim

using shim::call;
using shim::call_on;
using shim::runtime;
using shim::Stream;

cudaError_t cudaGetLastError() { return std::exchange(shim::last_error, cudaSuccess); }

cudaError_t cudaPeekAtLastError() { return shim::last_error; }

const char* cudaGetErrorString(cudaError_t error) {
  constexpr const char* kTexts[] = {"no error",
                                    "invalid argument",
                                    "out of memory",
                                    "invalid configuration argument",
                                    "invalid device ordinal",
                                    "invalid resource handle",
                                    "operation not permitted when stream is capturing",
                                    "unknown error"};
  return kTexts[error];
}

cudaError_t cuDeviceGet(CUdevice* device, int index) {
  *device = index;
  return shim::is_device(index) ? cudaSuccess : cudaErrorInvalidDevice;
}

cudaError_t cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  *context = &shim::kDeviceNumbers[device];
  return cudaSuccess;
}

cudaError_t cuCtxPushCurrent(CUcontext context) {
  shim::devices_below.push_back(std::exchange(shim::current_device, *context));
  return cudaSuccess;
}

cudaError_t cuCtxPopCurrent(CUcontext* context) {
  if (shim::devices_below.empty()) shim::fault("a context was popped that was never pushed");
  *context = &shim::kDeviceNumbers[std::exchange(shim::current_device, shim::devices_below.back())];
  shim::devices_below.pop_back();
  return cudaSuccess;
}

cudaError_t cudaGetDriverEntryPointByVersion(const char* name, void** function,
                                             unsigned /*version*/, unsigned /*flags*/) {
  const std::map<std::string_view, void*> functions = {
      {"cuDeviceGet", reinterpret_cast<void*>(cuDeviceGet)},
      {"cuDevicePrimaryCtxRetain", reinterpret_cast<void*>(cuDevicePrimaryCtxRetain)},
      {"cuCtxPushCurrent", reinterpret_cast<void*>(cuCtxPushCurrent)},
      {"cuCtxPopCurrent", reinterpret_cast<void*>(cuCtxPopCurrent)}};
  return call([&] { *function = functions.at(name); });
}

cudaError_t cudaGetDeviceCount(int* count) {
  return call([&] { *count = shim::kDevices; });
}

cudaError_t cudaGetDevice(int* device) {
  return call([&] { *device = shim::current_device; });
}

cudaError_t cudaSetDevice(int device) {
  return call([&] {
    if (!shim::is_device(device)) return cudaErrorInvalidDevice;
    shim::current_device = device;
    shim::is_used[device] = true;
    return cudaSuccess;
  });
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device) {
  return call([&] {
    *value =
        attribute == cudaDevAttrMultiProcessorCount ? shim::kProcessors : shim::kMostSharedBytes;
    return shim::is_device(device) ? cudaSuccess : cudaErrorInvalidDevice;
  });
}

cudaError_t cudaMemGetInfo(std::size_t* free, std::size_t* total) {
  return call([&] { *free = *total = shim::kMemoryBytes; });
}

cudaError_t cudaMalloc(void** memory, std::size_t bytes) {
  return call([&] {
    if (shim::is_any_stream_capturing()) return cudaErrorStreamCaptureUnsupported;
    return shim::allocate(memory, bytes);
  });
}

cudaError_t cudaFree(void* memory) {
  return call([&] {
    if (shim::is_any_stream_capturing()) return cudaErrorStreamCaptureUnsupported;
    shim::is_used[shim::current_device] = true;
    for (const auto& [stream, owner] : runtime().streams) stream->finish();
    return runtime().allocations.erase(memory) == 1 ? cudaSuccess : cudaErrorInvalidValue;
  });
}

cudaError_t cudaMallocAsync(void** memory, std::size_t bytes, cudaStream_t stream) {
  return call_on(stream, [&](Stream& /*on*/) { return shim::allocate(memory, bytes); });
}

cudaError_t cudaMemPoolCreate(cudaMemPool_t* pool, const cudaMemPoolProps* properties) {
  return call([&] {
    if (shim::is_any_stream_capturing()) return cudaErrorStreamCaptureUnsupported;
    *pool = &shim::kDeviceNumbers[properties->location.id];
    return cudaSuccess;
  });
}

cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t /*pool*/, cudaMemPoolAttr /*attribute*/,
                                    void* /*value*/) {
  return call([] {});
}

cudaError_t cudaMallocFromPoolAsync(void** memory, std::size_t bytes, cudaMemPool_t pool,
                                    cudaStream_t stream) {
  return call_on(stream, [&](const Stream& on) {
    return *pool == on.device ? shim::allocate(memory, bytes) : cudaErrorInvalidValue;
  });
}

cudaError_t cudaFreeAsync(void* memory, cudaStream_t stream) {
  return call_on(stream, [&](Stream& on) {
    const auto found = runtime().allocations.extract(memory);
    if (found.empty()) return cudaErrorInvalidValue;
    on.add([owner = found.mapped()] { owner->soil(); });  // A graph keeps it for its next launch.
    return cudaSuccess;
  });
}

cudaError_t cudaMemsetAsync(void* memory, int value, std::size_t bytes, cudaStream_t stream) {
  return shim::submit(stream, [=] { std::memset(memory, value, bytes); });
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  const auto* const source = static_cast<const std::byte*>(from);
  auto* const target = static_cast<std::byte*>(to);
  if (kind == cudaMemcpyDeviceToHost) {
    return shim::submit(stream, [=] { std::copy_n(source, bytes, target); });
  }
  // CUDA reads pageable memory before it returns.
  return shim::submit(stream, [target, staged = std::vector(source, source + bytes)] {
    std::ranges::copy(staged, target);
  });
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned /*flags*/) {
  return call([&] {
    auto created = std::make_unique<Stream>();
    created->device = shim::current_device;
    *stream = created.get();
    runtime().streams[*stream] = std::move(created);
  });
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  return call_on(stream, [&](Stream& on) {
    on.finish();
    return runtime().streams.erase(stream) == 1 ? cudaSuccess : cudaErrorInvalidResourceHandle;
  });
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return call_on(stream, [](Stream& on) {
    if (on.capture) return cudaErrorStreamCaptureUnsupported;
    on.finish();
    return cudaSuccess;
  });
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status) {
  return call_on(stream, [&](const Stream& on) {
    *status = on.capture ? cudaStreamCaptureStatusActive : cudaStreamCaptureStatusNone;
    return cudaSuccess;
  });
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode /*mode*/) {
  return call_on(stream, [&](Stream& on) {
    if (stream == nullptr || on.capture) return cudaErrorStreamCaptureUnsupported;
    on.capture.emplace();
    return cudaSuccess;
  });
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  return call_on(stream, [&](Stream& on) {
    if (!on.capture) return cudaErrorInvalidValue;
    *graph = new shim::Graph(*std::exchange(on.capture, std::nullopt));
    return cudaSuccess;
  });
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* executable, cudaGraph_t graph) {
  return call([&] { *executable = new shim::Graph(*graph); });
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
  return shim::submit(stream, [steps = executable->steps] {
    for (const shim::Work& step : steps) step();
  });
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  return call([&] { delete graph; });
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) {
  return cudaGraphDestroy(executable);
}
