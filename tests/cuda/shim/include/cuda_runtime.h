// As much of CUDA as the back end and its tests use, on the CPU. Where a GPU may forgive a mistake,
// this does not; docs/contributing/cuda_testing.md lists what it catches.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numbers>
#include <tuple>
#include <type_traits>
#include <utility>

#include "shim/kernel.h"
#include "shim/streams.h"

#define __host__
#define __device__
#define __global__
#define __grid_constant__
#define __launch_bounds__(threads, blocks)
#define __expf(x) std::exp2((x)*std::numbers::log2e_v<float>)  // The C library has this name too.

inline const shim::Index& threadIdx = shim::position.thread;
inline const shim::Index& blockIdx = shim::position.block;
inline const shim::Index& blockDim = shim::position.threads;
inline const shim::Index& gridDim = shim::position.blocks;

inline void __syncthreads(shim::Site site = {}) { shim::meet_block(site); }
inline void __syncwarp(shim::Site site = {}) { shim::meet_warp(site); }
inline int __popc(unsigned bits) { return std::popcount(bits); }
inline int __clzll(long long bits) { return std::countl_zero(static_cast<std::uint64_t>(bits)); }
inline int __ffs(unsigned bits) { return bits == 0 ? 0 : std::countr_zero(bits) + 1; }

template <typename T>
T __shfl_sync(unsigned lanes, T value, int lane, shim::Site site = {}) {
  return static_cast<T>(shim::exchange(lanes, value, site).at(lane));
}

template <typename T>
T __shfl_xor_sync(unsigned lanes, T value, int distance, shim::Site site = {}) {
  return __shfl_sync(lanes, value, static_cast<int>(threadIdx.x % 32) ^ distance, site);
}

inline int __any_sync(unsigned lanes, bool holds, shim::Site site = {}) {
  return static_cast<int>(shim::exchange(lanes, holds ? 1 : 0, site) != shim::LaneValues{});
}

inline unsigned __match_any_sync(unsigned lanes, unsigned long long value, shim::Site site = {}) {
  const shim::LaneValues& values = shim::exchange(lanes, value, site);
  unsigned peers = 0;
  for (int lane = 0; lane < 32; ++lane) peers |= values[lane] == value ? 1U << lane : 0;
  return peers;
}

// There are none for floats, so a kernel that tries one does not compile.
template <std::unsigned_integral T>
T atomicAdd(T* address, T value) {
  return std::exchange(*address, *address + value);
}

template <std::unsigned_integral T>
T atomicOr(T* address, T value) {
  return std::exchange(*address, *address | value);
}

template <std::unsigned_integral T>
T atomicMax(T* address, T value) {
  return std::exchange(*address, std::max(*address, value));
}

enum cudaError_t {
  cudaSuccess,
  cudaErrorInvalidValue,
  cudaErrorMemoryAllocation,
  cudaErrorInvalidConfiguration,
  cudaErrorInvalidDevice,
  cudaErrorInvalidResourceHandle,
  cudaErrorStreamCaptureUnsupported,
  cudaErrorUnknown,
};
enum cudaDeviceAttr { cudaDevAttrMultiProcessorCount, cudaDevAttrMaxSharedMemoryPerBlockOptin };
enum cudaFuncAttribute { cudaFuncAttributeMaxDynamicSharedMemorySize };
enum cudaMemcpyKind { cudaMemcpyHostToDevice, cudaMemcpyDeviceToHost };
enum cudaStreamCaptureMode { cudaStreamCaptureModeGlobal };
enum cudaStreamCaptureStatus { cudaStreamCaptureStatusNone, cudaStreamCaptureStatusActive };
enum cudaMemAllocationType { cudaMemAllocationTypePinned = 1 };
enum cudaMemLocationType { cudaMemLocationTypeDevice = 1 };
enum cudaMemPoolAttr { cudaMemPoolAttrReleaseThreshold };
inline constexpr unsigned cudaStreamNonBlocking = 1;
inline constexpr unsigned cudaEnableDefault = 0;

struct cudaMemPoolProps {
  cudaMemAllocationType allocType;
  struct {
    cudaMemLocationType type;
    int id;
  } location;
};

using dim3 = shim::Index;
using cudaStream_t = shim::Stream*;
/// Only compared: the shim has no such stream.
inline const cudaStream_t cudaStreamPerThread =
    reinterpret_cast<cudaStream_t>(2);  // NOLINT: as CUDA's.
using cudaMemPool_t = const int*;       // It points to its device.
using cudaGraph_t = shim::Graph*;
using cudaGraphExec_t = shim::Graph*;

struct cudaLaunchConfig_t {
  dim3 gridDim;
  dim3 blockDim;
  std::size_t dynamicSmemBytes;
  cudaStream_t stream;
};

cudaError_t cudaGetLastError();
cudaError_t cudaPeekAtLastError();
const char* cudaGetErrorString(cudaError_t error);

cudaError_t cudaGetDriverEntryPointByVersion(const char* name, void** function, unsigned version,
                                             unsigned flags);
cudaError_t cudaGetDeviceCount(int* count);
cudaError_t cudaGetDevice(int* device);
cudaError_t cudaSetDevice(int device);
cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device);

cudaError_t cudaMemGetInfo(std::size_t* free, std::size_t* total);
cudaError_t cudaMalloc(void** memory, std::size_t bytes);
cudaError_t cudaFree(void* memory);
cudaError_t cudaMallocAsync(void** memory, std::size_t bytes, cudaStream_t stream);
cudaError_t cudaMemPoolCreate(cudaMemPool_t* pool, const cudaMemPoolProps* properties);
cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t pool, cudaMemPoolAttr attribute, void* value);
cudaError_t cudaMallocFromPoolAsync(void** memory, std::size_t bytes, cudaMemPool_t pool,
                                    cudaStream_t stream);
cudaError_t cudaFreeAsync(void* memory, cudaStream_t stream);
cudaError_t cudaMemsetAsync(void* memory, int value, std::size_t bytes, cudaStream_t stream);
cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream);

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags);
cudaError_t cudaStreamDestroy(cudaStream_t stream);
cudaError_t cudaStreamSynchronize(cudaStream_t stream);
cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status);
cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode);
cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph);

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* executable, cudaGraph_t graph);
cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream);
cudaError_t cudaGraphDestroy(cudaGraph_t graph);
cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable);

namespace shim {

cudaError_t submit(cudaStream_t stream, Work work);
using Kernel = void (*)();

cudaError_t launch(Kernel kernel, const cudaLaunchConfig_t& config, Work thread_body);
cudaError_t allow_shared_memory(Kernel kernel, int bytes);
cudaError_t resident_blocks(int* blocks, Kernel kernel, int threads, std::size_t shared_bytes);

/// Makes the runtime's `nth` call from now, counting from 1, return `cudaErrorUnknown`. Returns
/// whether the failure that was ordered before has happened.
bool fail_call(int nth);

/// Whether this thread has done anything that would give the device a context.
bool has_used(int device);

}  // namespace shim

template <typename Function>
cudaError_t cudaFuncSetAttribute(Function* kernel, cudaFuncAttribute /*attribute*/, int value) {
  return shim::allow_shared_memory(reinterpret_cast<shim::Kernel>(kernel), value);
}

template <typename Function>
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, Function* kernel,
                                                          int threads, std::size_t shared_bytes) {
  return shim::resident_blocks(blocks, reinterpret_cast<shim::Kernel>(kernel), threads,
                               shared_bytes);
}

template <typename... Parameters, typename... Arguments>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t* config, void (*kernel)(Parameters...),
                               Arguments&&... arguments) {
  static_assert((std::is_trivially_copyable_v<Parameters> && ...));
  static_assert((sizeof(Parameters) + ... + 0) <= 4096);  // NOLINT(bugprone-sizeof-expression)
  const std::tuple<Parameters...> copies(std::forward<Arguments>(arguments)...);
  return shim::launch(reinterpret_cast<shim::Kernel>(kernel), *config,
                      [kernel, copies] { std::apply(kernel, copies); });
}
