// CUB's radix sort, which is slow to compile and so has a file to itself.
#pragma once

#include <cstddef>
#include <cstdint>

#include "cuda/queue.h"

namespace segbin::cuda {

/// Two arrays each of keys and of values. The pairs are in those that `current` names.
template <typename Index>
struct PairBuffers {
  Index* keys[2];
  Index* values[2];
  int current;
};

/// Sorts stably by the low `key_bits`. With null `work`, it only sets `work_bytes`.
/// `Index` is `std::uint32_t` or `std::uint64_t`.
template <typename Index>
void sort_pairs(const Queue& queue, PairBuffers<Index>& pairs, Index count, int key_bits,
                void* work, std::size_t& work_bytes);

}  // namespace segbin::cuda
