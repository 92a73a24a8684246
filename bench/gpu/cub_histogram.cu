// CUB's histogram as a C function, for bench/gpu/cub.py.
#include <cuda_runtime.h>

#include <cstddef>
#include <cstdint>
#include <cub/device/device_histogram.cuh>

namespace {

template <typename Sample>
cudaError_t histogram(void* scratch, std::size_t& scratch_bytes, const void* samples,
                      std::int64_t count, int* counts, int bins, cudaStream_t stream) {
  return cub::DeviceHistogram::HistogramEven(scratch, scratch_bytes,
                                             static_cast<const Sample*>(samples), counts, bins + 1,
                                             0, bins, count, stream);
}

}  // namespace

/// Counts uint8 or int32 samples. As in CUB, a null `scratch` asks only for its size. Returns null,
/// or what went wrong.
extern "C" const char* cub_histogram(void* scratch, std::size_t* scratch_bytes, const void* samples,
                                     int sample_bytes, std::int64_t count, int* counts, int bins,
                                     cudaStream_t stream) {
  const auto run = sample_bytes == 1 ? histogram<std::uint8_t> : histogram<std::int32_t>;
  const cudaError_t status = run(scratch, *scratch_bytes, samples, count, counts, bins, stream);
  return status == cudaSuccess ? nullptr : cudaGetErrorString(status);
}
