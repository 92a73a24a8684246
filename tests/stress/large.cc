#include "stress/large.h"

#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
#include <cstring>
#include <iostream>

#include "core/arithmetic.h"

namespace segbin::test {

void Large::TearDown() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  const long mebibytes = usage.ru_maxrss >> 10;
  std::cout << "peak resident size: " << mebibytes << " MiB\n";
  EXPECT_LT(mebibytes, 15 << 10);  // Leaves the system of a 16 GiB machine its share.
}

Sparse::Sparse(DType dtype, std::int64_t size, const Marks& marks)
    : pages_(size * size_of(dtype)),
      view_(pages_.at(Edge::kEnd, size * size_of(dtype)).data(), dtype, {size}) {
  // Reading then takes a fault for each 2 MiB, and not for each 4 KiB.
  madvise(pages_.bytes().data(), pages_.bytes().size(), MADV_HUGEPAGE);
  for (const auto& [position, value] : marks) {
    auto* const element = static_cast<std::byte*>(view_.data()) + position * size_of(dtype);
    std::ranges::copy(Array(dtype, {1}, value).bytes(), element);
  }
}

Marks marks_of(const TensorView& dense) {
  Marks marks;
  const Array blank(dense.dtype(), {4096});
  const auto* const data = static_cast<const std::byte*>(dense.data());
  const std::int64_t bytes = size_of(dense.dtype());
  for (const core::Range block : core::Chunks({0, dense.size()}, blank.size())) {
    if (std::memcmp(data + block.first * bytes, blank.address(0), block.size * bytes) == 0)
      continue;
    const Array values = to_array({data + block.first * bytes, dense.dtype(), {block.size}});
    for (std::int64_t i = 0; i < block.size; ++i) {
      if (values[i] != 0) marks[block.first + i] = values[i];
      if (marks.size() > 100) return marks;
    }
  }
  return marks;
}

Tensor repeated(const Array& array, std::int64_t copies) {
  Tensor tensor(array.dtype(), with_first(array.shape(), array.shape()[0] * copies));
  auto* to = static_cast<std::byte*>(tensor.data());
  for (std::int64_t i = 0; i < copies; ++i) to = std::ranges::copy(array.bytes(), to).out;
  return tensor;
}

Tensor repeated_ids(const std::vector<std::vector<int>>& ids, int count, std::int64_t copies) {
  const std::int64_t size = std::ssize(ids[0]) * copies;
  Tensor tensor(kInt32, ids.size() == 1 ? Dims{size} : Dims{2, size});
  auto to = tensor.values<int>().begin();
  for (const std::vector<int>& row : ids) {
    for (int copy = 0; copy < copies; ++copy) {
      for (const int id : row) *to++ = copy * count + id;
    }
  }
  return tensor;
}

void expect_to_scale(const Array& small, std::int64_t copies,
                     const std::map<std::string, Scalable>& functions) {
  const Tensor large = repeated(small, copies);
  for (const auto& [name, function] : functions) {
    const Array one = to_array(function(view_of(small), 1));
    const Tensor all = function(large, copies);
    ASSERT_GT(std::max(large.size(), all.size()), k31) << name;
    ASSERT_EQ(all.size(), one.size() * copies) << name;
    const auto* copy = static_cast<const std::byte*>(all.data());
    for (std::int64_t i = 0; i < copies; ++i, copy += one.bytes().size()) {
      ASSERT_EQ(std::memcmp(copy, one.address(0), one.bytes().size()), 0) << name << ", copy " << i;
    }
  }
}

}  // namespace segbin::test
