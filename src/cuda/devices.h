// What the process keeps for each GPU, and how a thread turns to one.
#pragma once

#include <cuda_runtime.h>

namespace segbin::cuda {

// These two go round a call on another device than the current one. `cudaSetDevice` would do, but
// on the way back it would give the caller's device a context, which takes hundreds of MiB. A
// process that has never chosen a device would pay that on GPU 0.

cudaError_t enter_device(int index);
void leave_device();

/// Unlike the default pool, it keeps some memory when a stream is waited for.
cudaError_t find_scratch_pool(int index, cudaMemPool_t* pool);

}  // namespace segbin::cuda
