// A host sort with the contract of CUB's.
#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <cstring>
#include <numeric>
#include <vector>

namespace cub {

template <typename T>
struct DoubleBuffer {
  DoubleBuffer(T* current, T* alternate) : d_buffers{current, alternate} {}

  T* d_buffers[2];
  int selector = 0;
};

struct DeviceRadixSort {
  template <typename Key, typename Value, typename Count>
  static cudaError_t SortPairs(void* work, std::size_t& work_bytes, DoubleBuffer<Key>& keys,
                               DoubleBuffer<Value>& values, Count count, int begin_bit, int end_bit,
                               cudaStream_t stream) {
    if (const cudaError_t earlier = cudaGetLastError(); earlier != cudaSuccess) return earlier;
    const std::size_t needed = 1 + count / 8;
    if (work == nullptr) {
      work_bytes = needed;
      return cudaSuccess;
    }
    if (work_bytes < needed || end_bit > int{8 * sizeof(Key)}) return cudaErrorInvalidValue;

    // CUB changes sides with each pass, so the result may be on either.
    const int from = keys.selector;
    const int to = (from + (end_bit - begin_bit + 7) / 8) % 2;
    keys.selector = values.selector = to;
    return shim::submit(stream, [=] {
      const auto digits = [&](Count at) {
        return Key(keys.d_buffers[from][at] << (8 * sizeof(Key) - end_bit)) >>
               (8 * sizeof(Key) - end_bit + begin_bit);
      };
      std::vector<Count> order(count);
      std::iota(order.begin(), order.end(), 0);
      std::stable_sort(order.begin(), order.end(),
                       [&](Count a, Count b) { return digits(a) < digits(b); });
      permute(order, keys.d_buffers, from, to);
      permute(order, values.d_buffers, from, to);
      std::memset(work, 0xFF, needed);
    });
  }

 private:
  template <typename Count, typename T>
  static void permute(const std::vector<Count>& order, T* const* buffers, int from, int to) {
    const std::vector<T> before(buffers[from], buffers[from] + order.size());
    std::fill_n(buffers[1 - to], order.size(), ~T{0});
    for (std::size_t i = 0; i < order.size(); ++i) buffers[to][i] = before[order[i]];
  }
};

}  // namespace cub
