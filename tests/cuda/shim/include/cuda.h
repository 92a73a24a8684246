// The few functions of CUDA's driver that the back end looks up by name.
#pragma once

#include <cuda_runtime.h>

using CUdevice = int;
using CUcontext = const int*;  // It points to its device.

cudaError_t cuDeviceGet(CUdevice* device, int index);
cudaError_t cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device);
cudaError_t cuCtxPushCurrent(CUcontext context);
cudaError_t cuCtxPopCurrent(CUcontext* context);
