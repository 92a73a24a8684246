#include "cuda/devices.h"

#include <cuda.h>

#include <cstdint>
#include <map>
#include <mutex>

namespace segbin::cuda {
namespace {

constexpr std::uint64_t kKeptScratchBytes = std::uint64_t{256} << 20;

/// Calls a function of the driver, which is not linked, so that a build loads without it.
template <typename Function, typename... Arguments>
cudaError_t call_driver(const char* name, Arguments... arguments) {
  constexpr unsigned kSignaturesOfVersion = 12000;
  void* function = nullptr;
  const cudaError_t status =
      cudaGetDriverEntryPointByVersion(name, &function, kSignaturesOfVersion, cudaEnableDefault);
  if (status != cudaSuccess) return status;
  // The driver and the runtime use the same numbers for their errors.
  return static_cast<cudaError_t>(reinterpret_cast<Function*>(function)(arguments...));
}

/// Sets `*found` to the value that `make` created for this device, calling `make` until it has
/// succeeded once. The value is never released.
template <typename T, typename Make>
cudaError_t find_or_make(int index, T* found, const Make& make) {
  static std::mutex mutex;
  static auto* const kept = new std::map<int, T>;  // A call may outlive static objects.
  const std::lock_guard lock(mutex);
  if (!kept->contains(index)) {
    if (const cudaError_t status = make(found); status != cudaSuccess) return status;
    kept->emplace(index, *found);
  }
  *found = kept->at(index);
  return cudaSuccess;
}

}  // namespace

cudaError_t enter_device(int index) {
  CUcontext context = nullptr;
  const cudaError_t status = find_or_make(index, &context, [&](CUcontext* made) {
    CUdevice device = 0;
    const cudaError_t found = call_driver<decltype(cuDeviceGet)>("cuDeviceGet", &device, index);
    if (found != cudaSuccess) return found;
    return call_driver<decltype(cuDevicePrimaryCtxRetain)>("cuDevicePrimaryCtxRetain", made,
                                                           device);
  });
  if (status != cudaSuccess) return status;
  return call_driver<decltype(cuCtxPushCurrent)>("cuCtxPushCurrent", context);
}

// This cannot report a failure, which the caller's next use of its device will.
void leave_device() {
  CUcontext left = nullptr;
  call_driver<decltype(cuCtxPopCurrent)>("cuCtxPopCurrent", &left);
}

cudaError_t find_scratch_pool(int index, cudaMemPool_t* pool) {
  return find_or_make(index, pool, [&](cudaMemPool_t* made) {
    cudaMemPoolProps properties = {};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location.type = cudaMemLocationTypeDevice;
    properties.location.id = index;
    const cudaError_t status = cudaMemPoolCreate(made, &properties);
    if (status != cudaSuccess) return status;
    std::uint64_t kept = kKeptScratchBytes;
    return cudaMemPoolSetAttribute(*made, cudaMemPoolAttrReleaseThreshold, &kept);
  });
}

}  // namespace segbin::cuda
