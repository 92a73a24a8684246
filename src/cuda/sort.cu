#include "cuda/sort.h"

#include <cub/device/device_radix_sort.cuh>

namespace segbin::cuda {

template <typename Index>
void sort_pairs(const Queue& queue, PairBuffers<Index>& pairs, Index count, int key_bits,
                void* work, std::size_t& work_bytes) {
  const int other = 1 - pairs.current;
  cub::DoubleBuffer<Index> keys(pairs.keys[pairs.current], pairs.keys[other]);
  cub::DoubleBuffer<Index> values(pairs.values[pairs.current], pairs.values[other]);
  queue.keeping_last_error([&] {
    queue.check(cub::DeviceRadixSort::SortPairs(work, work_bytes, keys, values, count, 0, key_bits,
                                                queue.stream()),
                "sort the ids");
  });
  if (keys.selector != 0) pairs.current = other;  // CUB moves keys and values together.
}

template void sort_pairs(const Queue&, PairBuffers<std::uint32_t>&, std::uint32_t, int, void*,
                         std::size_t&);
template void sort_pairs(const Queue&, PairBuffers<std::uint64_t>&, std::uint64_t, int, void*,
                         std::size_t&);

}  // namespace segbin::cuda
