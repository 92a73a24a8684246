#include "cuda/group_sums.h"

#include <type_traits>

#include "core/dtypes.h"
#include "cuda/group_sum_kernels.h"

namespace segbin::cuda {
namespace {

/// Integers wrap, so their signs do not matter.
using IntegerSum = std::uint64_t;

Rows rows_of(const TensorView& data, std::int64_t width, Indices positions) {
  // Weights, and data with several axes of rows, have no one stride unless they are dense.
  const bool is_flattened = data.rank() == 0 || data.shape()[0] * width != data.size();
  if (!is_flattened) return {Array(data), width, data.byte_strides()[0], true, positions};
  return {Array(data), width, width * size_of(data.dtype()), data.is_dense(), positions};
}

}  // namespace

GroupSums::GroupSums(const Queue& queue, const SumSpec& spec, core::ScratchLayout& layout)
    : queue_(queue),
      spec_(spec),
      splits_(spec.precise || core::is_integer(spec.data.dtype())),
      piece_slots_(core::ceil_div(spec.data.size() / spec.width, kShortRows)),
      long_groups_at_(layout.reserve((core::Int128{piece_slots_} + 1) * sizeof(std::int64_t))),
      pieces_at_(layout.reserve(splits_ ? core::Int128{piece_slots_} * spec.width * 8 : 0)) {}

void GroupSums::run(const Groups& groups, const core::Scratch& scratch) const {
  const auto run_for = [&]<typename T, typename Sum>(T /*element*/, Sum /*sum*/) {
    // The kernels that read packs find a row by its stride alone.
    const Rows rows = rows_of(spec_.data, spec_.width, {});
    if (rows.has_stride && rows.elements.has_packs(spec_.width)) {
      run_as<T, Sum, kPackSize<T>>(groups, scratch);
    } else {
      run_as<T, Sum, 1>(groups, scratch);
    }
  };
  core::visit_dtype<Float16, BFloat16, float, double, std::int32_t, std::int64_t>(
      spec_.data.dtype(), [&]<typename T>(std::type_identity<T> /*type*/) {
        if constexpr (std::is_integral_v<T>) {
          run_for(T(), IntegerSum());
        } else {
          if constexpr (!std::is_same_v<T, double>) {
            if (!spec_.precise && spec_.result.dtype() != DType::kFloat64) {
              return run_for(T(), float());
            }
          }
          run_for(T(), double());
        }
      });
}

template <typename T, typename Sum, int kSize>
void GroupSums::run_as(const Groups& groups, const core::Scratch& scratch) const {
  const std::int64_t width = spec_.width;
  const Rows rows = rows_of(spec_.data, width, groups.positions);
  const Array result(spec_.result);
  const Sums sums = {result, spec_.accumulate,
                     result.dtype() == dtype_of<T>() && result.has_packs(width)};
  const LongGroups long_groups = {scratch.at<Counter>(long_groups_at_),
                                  scratch.at<std::int64_t>(long_groups_at_) + 1};
  queue_.clear(long_groups.count, sizeof(Counter));
  queue_.launch(sum_short_groups<T, Sum, kSize>, thread_for_each(groups.count * (width / kSize)),
                groups, rows, sums, long_groups);
  if (spec_.data.size() / width <= kShortRows) return;

  // Only the device knows how many groups are long, so the grid is one that is quick to start.
  constexpr std::int64_t kBlocksPerProcessor = 8;
  const Grid blocks = {queue_.processors() * kBlocksPerProcessor, kWarpSize + kLoaders,
                       2 * kTileBytes};
  if (!splits_) {
    return queue_.launch(sum_long_groups<T, Sum, kSize>, blocks, groups, rows, sums, long_groups);
  }
  if constexpr (sizeof(Sum) == 8) {
    using Piece = std::conditional_t<std::is_integral_v<T>, std::int64_t, double>;
    auto* const pieces = scratch.at<Pack<Sum, kSize>>(pieces_at_);
    queue_.launch(sum_pieces<T, Sum, kSize>, thread_for_each(piece_slots_ * (width / kSize)),
                  groups, rows, piece_slots_, pieces);
    const TensorView piece_sums(pieces, dtype_of<Piece>(), {piece_slots_, width});
    queue_.launch(sum_long_groups<Piece, Sum, 1>, blocks, groups, rows_of(piece_sums, width, {}),
                  sums, long_groups);
  }
}

}  // namespace segbin::cuda
