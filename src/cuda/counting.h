// The kernels that fill a table of `Totals`. Their atomics add integers, so order changes nothing.
#pragma once

#include "cuda/numbers.h"
#include "cuda/queue.h"
#include "cuda/slots.h"

namespace segbin::cuda {

void count_ids(const Queue& queue, const Slots& slots, Counter* totals);

void add_integer_weights(const Queue& queue, const Slots& slots, const TensorView& weights,
                         Counter* totals);

/// Counts uint8 ids into 256 totals. Returns false, having done nothing, unless they and the mask
/// are dense, and equally far from the start of a pack.
bool count_dense_bytes(const Queue& queue, const TensorView& bytes, const TensorView* mask,
                       Counter* totals);

}  // namespace segbin::cuda
