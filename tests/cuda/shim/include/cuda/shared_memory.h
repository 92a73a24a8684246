// Comes before the back end's file of this name on the include path.
#pragma once

#include "shim/kernel.h"

namespace segbin::cuda {

template <typename T>
T* shared_memory() {
  return static_cast<T*>(shim::shared_memory());
}

}  // namespace segbin::cuda
