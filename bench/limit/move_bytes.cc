// Compiled for the processor at hand, so that it uses the widest loads and stores there are.
#include "move_bytes.h"

#include <omp.h>

#include <algorithm>
#include <span>

namespace {

#if defined(__AVX512F__)
constexpr std::size_t kVectorBytes = 64;
#elif defined(__AVX2__)
constexpr std::size_t kVectorBytes = 32;
#else
constexpr std::size_t kVectorBytes = 16;
#endif
using Vector = std::uint8_t __attribute__((vector_size(kVectorBytes)));

// One run of plain accesses leaves bandwidth unused. On one Ice Lake core and 150 MB, four runs at
// once read 14 GB/s in place of 12, and with prefetching they stored 14 GB/s in place of 8.
constexpr std::size_t kRuns = 4;
constexpr std::size_t kPrefetchVectors = 1024 / kVectorBytes;

// The calling thread's share of an array: equal runs of aligned vectors, and bytes at either end.
struct Share {
  std::span<std::uint8_t> head;
  std::span<Vector> vectors;
  std::span<std::uint8_t> tail;
};

Share share_of(std::uint8_t* data, std::size_t size) {
  const std::size_t thread = omp_get_thread_num();
  const std::size_t threads = omp_get_num_threads();
  const std::span bytes(data + size * thread / threads, data + size * (thread + 1) / threads);
  const std::size_t head =
      std::min(-reinterpret_cast<std::uintptr_t>(bytes.data()) % kVectorBytes, bytes.size());
  const std::size_t vectors = (bytes.size() - head) / (kRuns * kVectorBytes) * kRuns;
  return {bytes.first(head),
          {reinterpret_cast<Vector*>(bytes.data() + head), vectors},
          bytes.subspan(head + vectors * kVectorBytes)};
}

std::uint8_t read(const Share& share) {
  Vector lanes{};
  const std::size_t length = share.vectors.size() / kRuns;
  for (std::size_t i = 0; i < length; ++i) {
    for (std::size_t run = 0; run < kRuns; ++run) lanes ^= share.vectors[run * length + i];
  }
  std::uint8_t parity = 0;
  for (std::size_t lane = 0; lane < kVectorBytes; ++lane) parity ^= lanes[lane];
  for (const std::uint8_t byte : share.head) parity ^= byte;
  for (const std::uint8_t byte : share.tail) parity ^= byte;
  return parity;
}

// Stores odd bytes that vary, since some processors have a short cut for filling with one value.
void write(const Share& share) {
  Vector lanes{};
  for (std::size_t lane = 0; lane < kVectorBytes; ++lane) lanes[lane] = 2 * lane + 1;
  const std::size_t length = share.vectors.size() / kRuns;
  for (std::size_t i = 0; i < length; ++i) {
    const std::size_t ahead = std::min(i + kPrefetchVectors, length - 1);
    for (std::size_t run = 0; run < kRuns; ++run) {
      __builtin_prefetch(&share.vectors[run * length + ahead]);
      share.vectors[run * length + i] = lanes += 2;
    }
  }
  std::ranges::fill(share.head, 1);
  std::ranges::fill(share.tail, 1);
}

}  // namespace

std::uint8_t move_bytes(const Buffer* buffers, int count, bool parallel) {
  std::uint8_t parity = 0;
#pragma omp parallel if (parallel) reduction(^ : parity)
  {
    for (int i = 0; i < count - 1; ++i) parity ^= read(share_of(buffers[i].data, buffers[i].size));
    write(share_of(buffers[count - 1].data, buffers[count - 1].size));
  }
  return parity;
}
