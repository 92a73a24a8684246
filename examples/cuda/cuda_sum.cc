// Sums rows on a GPU, on a stream of the program's own.
#include <cuda_runtime.h>
#include <segbin/segbin.h>

#include <cstdio>
#include <exception>
#include <memory>
#include <stdexcept>
#include <vector>

namespace {

void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

template <typename T>
segbin::Tensor to_gpu(const std::vector<T>& values, const segbin::Dims& shape,
                      cudaStream_t stream) {
  void* memory = nullptr;
  const std::size_t bytes = values.size() * sizeof(T);
  check(cudaMalloc(&memory, bytes));
  const std::shared_ptr<void> storage(memory, cudaFree);
  check(cudaMemcpyAsync(memory, values.data(), bytes, cudaMemcpyHostToDevice, stream));
  const segbin::MutableTensorView view(memory, segbin::dtype_of<T>(), shape);
  return segbin::Tensor(view.on(segbin::Device::cuda(0)), storage);
}

std::vector<float> sum_rows(cudaStream_t stream) {
  const segbin::Tensor data = to_gpu<float>({1, 2, 10, 20, 100, 200}, {3, 2}, stream);
  const segbin::Tensor ids = to_gpu<int>({1, 0, 1}, {3}, stream);

  // Ids that are dropped need no report, so this only queues the work.
  const segbin::Tensor sums = segbin::segment_sum(
      data, ids, 2, {.out_of_range = segbin::OutOfRange::kDrop}, {.stream = stream});

  std::vector<float> result(sums.size());
  check(cudaMemcpyAsync(result.data(), sums.data(), result.size() * sizeof(float),
                        cudaMemcpyDeviceToHost, stream));
  check(cudaStreamSynchronize(stream));
  return result;
}

}  // namespace

int main() try {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  for (const float sum : sum_rows(stream)) std::printf("%g ", sum);
  std::printf("\n");
  check(cudaStreamDestroy(stream));
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
