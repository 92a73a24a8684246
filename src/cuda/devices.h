// What the process keeps for each GPU, and how a thread selects one.
#pragma once

#include <cuda_runtime.h>

namespace segbin::cuda {

// These two bracket a call on a device other than the current one. `cudaSetDevice` would also work,
// but switching back would create a context on the caller's device, which takes hundreds of MiB. A
// process that has never chosen a device would pay that on GPU 0.

cudaError_t enter_device(int index);
void leave_device();

/// The memory pool for scratch memory. Unlike the default pool, it keeps some memory when a stream
/// is synchronised.
cudaError_t find_scratch_pool(int index, cudaMemPool_t* pool);

}  // namespace segbin::cuda
