// This has a file of its own, as it is the one piece of device code that the tests' shim must
// replace.
#pragma once

namespace segbin::cuda {

/// The block's `Grid::shared_bytes`, which hold anything at first.
template <typename T>
__device__ T* shared_memory() {
  extern __shared__ __align__(16) unsigned char bytes[];
  return reinterpret_cast<T*>(bytes);
}

}  // namespace segbin::cuda
