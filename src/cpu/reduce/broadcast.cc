#include "cpu/reduce/broadcast.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <functional>
#include <numeric>
#include <span>

#include "core/elements.h"

namespace segbin::cpu {

void broadcast_counts(const std::int64_t* counts, const MutableTensorView& result,
                      std::int64_t width, core::Threads threads) {
  constexpr std::int64_t kBlock = 2048;
  // Both arrays are walked in the order of the result's memory.
  std::array<int, kMaxRank> all_axes{};
  const std::span axes = std::span(all_axes).first(result.rank());
  std::iota(axes.begin(), axes.end(), 0);
  std::ranges::sort(axes, std::greater(),
                    [&](int axis) { return std::abs(result.byte_strides()[axis]); });
  Dims shape;
  Dims count_strides;
  Dims result_strides;
  std::int64_t period = 1;  // The counts repeat after this many elements.
  for (const int axis : axes) {
    const std::int64_t step =
        std::accumulate(result.shape().begin() + axis + 1, result.shape().end(), std::int64_t{1},
                        std::multiplies());
    shape.push_back(result.shape()[axis]);
    count_strides.push_back(step / width);  // 0 along the columns.
    if (step >= width || period > 1) period *= shape.back();
    result_strides.push_back(result.byte_strides()[axis]);
  }
  const core::Elements from(TensorView(counts, shape, count_strides));
  const core::MutableElements to(TensorView::from_byte_strides(
      result.data(), result.dtype(), shape, result_strides, result.byte_order()));
  const bool are_blocks_alike = period <= kBlock;
  const std::int64_t block_size = are_blocks_alike ? kBlock / period * period : kBlock;
  const auto write = [&](core::Range blocks, int /*worker*/) {
    std::int64_t buffer[kBlock];
    const std::int64_t* values = nullptr;
    for (std::int64_t i = blocks.first; i < blocks.end(); ++i) {
      const core::Range block{i * block_size, std::min(block_size, to.size() - i * block_size)};
      if (values == nullptr || !are_blocks_alike) values = from.view(block, buffer);
      to.write(block, values);
    }
  };
  core::parallel_runs(threads.for_work(0.5 * to.size()), core::ceil_div(to.size(), block_size),
                      write);
}

}  // namespace segbin::cpu
