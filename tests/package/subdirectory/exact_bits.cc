// Results that -ffast-math would spoil if it reached the kernels. This file is compiled with it, so
// it handles floats by their bits alone.
#include <segbin/segbin.h>

#include <bit>
#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <vector>

namespace {

segbin::TensorView as_floats(const std::vector<std::uint32_t>& bits) {
  return {bits.data(), segbin::DType::kFloat32, {bits.size()}};
}

bool has_bits(const segbin::Tensor& result, int index, std::uint32_t expected, const char* what) {
  const auto actual = std::bit_cast<std::uint32_t>(result.values<float>()[index]);
  if (actual != expected) std::cerr << what << ": got bits " << std::hex << actual << '\n';
  return actual == expected;
}

}  // namespace

int main() {
  constexpr std::uint32_t kTwoTo24 = 0x4B800000;
  constexpr std::uint32_t kOne = 0x3F800000;
  constexpr std::uint32_t kMinusInfinity = 0xFF800000;
  constexpr std::uint32_t kLeastSubnormal = 1;

  const std::vector<int> ids(1000);
  std::vector<std::uint32_t> ones(ids.size(), kOne);
  ones[0] = kTwoTo24;  // Absorbs each 1 that is added to it alone.
  const std::vector<std::uint32_t> subnormals(ids.size(), kLeastSubnormal);
  const std::vector<std::uint32_t> decay{0, kMinusInfinity};

  const bool right =
      has_bits(segbin::segment_sum(as_floats(ones), ids, 1), 0, kTwoTo24, "index order") &&
      has_bits(segbin::segment_sum(as_floats(subnormals), ids, 1), 0, ids.size(), "subnormals") &&
      has_bits(segbin::exp_segsum(as_floats(decay)), 2, 0, "exp(-inf)");
  return right ? EXIT_SUCCESS : EXIT_FAILURE;
}
