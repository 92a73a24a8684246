// The libFuzzer target for the TensorFlow reader; scripts/fuzz.sh builds and runs it.
#include <cstddef>
#include <cstdint>

#include "tensorflow/exercise.h"
#include "tensorflow/mutate.h"

extern "C" {

std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t max_size);

std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t max_size,
                                    unsigned seed) {
  if (seed % 4 == 0) return LLVMFuzzerMutate(data, size, max_size);
  std::mt19937 random(seed);
  char* const bytes = reinterpret_cast<char*>(data);
  return ge::test::mutate_field({bytes, size}, random).copy(bytes, max_size);
}

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  ge::test::exercise_reader({reinterpret_cast<const char*>(data), size});
  return 0;
}
}
