#include "cpu/groups/reduce.h"

#include <algorithm>
#include <limits>
#include <optional>
#include <type_traits>

#include "core/dtypes.h"
#include "cpu/groups/entry_block.h"
#include "cpu/groups/reduce_kernels.h"
#include "cpu/rows/row_adder.h"

namespace segbin::cpu {
namespace {

using core::Range;

template <typename T>
class Reducer {
 public:
  Reducer(const Reduction& reduction, std::int64_t width)
      : reduction_(reduction),
        groups_(reduction.edges.groups),
        kernels_(reduce_kernels(kDType)),
        data_(reduction.data, width),
        result_(reduction.result) {
    if (const TensorView* weight = reduction.weight) {
      weight_.emplace(*weight, weight->rank() == 2 ? weight->shape()[1] : 1);
    }
    if (reduction.winners != nullptr) winners_.emplace(*reduction.winners, width);
    if (reduction.index != nullptr) index_.emplace(*reduction.index);
    if (!weight_ && !winners_ && reduction.divisors == nullptr) {
      adder_.emplace(reduction.data, width, kDType);
    }
  }

  /// Of the widest array that passes through a buffer with a cell for each column.
  std::int64_t cell_bytes() const {
    const std::int64_t weight_bytes = weight_ ? size_of(weight_->dtype()) : 0;
    return std::max<std::int64_t>({sizeof(T), weight_bytes, winners_ ? 8 : 0});
  }

  void run(const Tile& tile) const {
    alignas(core::kCacheLineBytes) T table[kCells];
    if (core::is_extreme(reduction_.reduce)) {
      find_extremes(tile, table);
    } else {
      sum(tile, table);
    }
    const T fill = std::visit([](auto value) { return static_cast<T>(value); }, reduction_.fill);
    for (std::int64_t slot = 0; slot < tile.groups.size; ++slot) {
      if (groups_.size_of(tile.groups.first + slot) > 0) continue;
      std::fill_n(table + slot * tile.columns.size, tile.columns.size, fill);
    }
    result_.write(tile.cells(data_.width()), table);
  }

 private:
  using Index = std::conditional_t<sizeof(T) == 4, std::int32_t, std::int64_t>;
  static constexpr DType kDType = dtype_of<T>();
  static constexpr std::int64_t kCells = kTileBytes / sizeof(T);

  void sum(const Tile& tile, T* table) const {
    std::fill_n(table, tile.groups.size * tile.columns.size, 0);
    if (adder_) {
      adder_->gather({reduction_.edges.neighbours, groups_.starts, groups_.count}, tile.groups,
                     tile.columns, reinterpret_cast<std::byte*>(table));
    } else if (winners_) {
      for_each_block(tile, [&](const RowsAndSlots& messages, const EntryBlock& block) {
        TileBuffer staging;
        const PickedRows indices = winners_->view(block.rows_in(reduction_.edges.neighbours),
                                                  tile.columns, DType::kInt64, staging.bytes);
        kernels_.add_winners(messages, indices, block.positions().numbers, table);
      });
    } else {
      for_each_block(tile, [&](const RowsAndSlots& messages, const EntryBlock& /*block*/) {
        kernels_.add_weighted(messages, table);
      });
    }
    if (reduction_.reduce == Reduce::kMean) {
      kernels_.divide_by_sizes(groups_, tile.groups, tile.columns.size, table);
    }
  }

  void find_extremes(const Tile& tile, T* table) const {
    using Limits = std::numeric_limits<T>;
    const bool is_min = reduction_.reduce == Reduce::kMin;
    const T top = Limits::has_infinity ? Limits::infinity() : Limits::max();
    const T bottom = Limits::has_infinity ? -Limits::infinity() : Limits::min();
    std::fill_n(table, tile.groups.size * tile.columns.size, is_min ? top : bottom);
    // If no row goes beyond that start, they all equal it, and the first one counts.
    alignas(core::kCacheLineBytes) Index indices[kCells];
    for (std::int64_t slot = 0; slot < tile.groups.size; ++slot) {
      const Range entries = groups_.entries_of({tile.groups.first + slot, 1});
      const Index first = entries.size > 0 ? static_cast<Index>(groups_.order[entries.first]) : -1;
      std::fill_n(indices + slot * tile.columns.size, tile.columns.size, first);
    }
    for_each_block(tile, [&](const RowsAndSlots& messages, const EntryBlock& block) {
      kernels_.keep_extremes(messages, block.positions().numbers, is_min, table, indices);
    });
    if (index_) index_->write(tile.cells(data_.width()), indices);
  }

  template <typename Combine>
  void for_each_block(const Tile& tile, const Combine& combine) const {
    const HeadRuns runs(tile.columns, data_.width() / (weight_ ? weight_->width() : 1));
    const bool is_in_place = data_.has_plain_rows() && data_.dtype() == kDType && !winners_;
    const std::int64_t buffered = is_in_place ? runs.heads.size : tile.columns.size;
    const std::int64_t capacity = EntryBlock::capacity(buffered * cell_bytes());
    for (const Range entries : core::Chunks(groups_.entries_of(tile.groups), capacity)) {
      const EntryBlock block(groups_, tile.groups, entries);
      alignas(core::kCacheLineBytes) T weights[kCells];
      TileBuffer staging;
      load_weights(block, runs.heads, weights);
      const PickedRows rows = data_.view(block.rows_in(reduction_.edges.neighbours), tile.columns,
                                         kDType, staging.bytes);
      combine({rows, block.slots(), tile.columns.size, runs, weights}, block);
    }
  }

  void load_weights(const EntryBlock& block, Range heads, T* weights) const {
    if (weight_) {
      weight_->read(block.positions(), heads, kDType, weights);
    } else {
      std::fill_n(weights, block.size(), 1);
    }
    if (reduction_.divisors == nullptr) return;
    const std::uint32_t* const neighbours = block.rows_in(reduction_.edges.neighbours).numbers;
    for (std::int64_t i = 0; i < block.size(); ++i) {
      const auto size = static_cast<T>(reduction_.divisors->size_of(neighbours[i]));
      for (std::int64_t head = 0; head < heads.size; ++head) *weights++ /= size;
    }
  }

  const Reduction& reduction_;
  const core::Groups& groups_;
  const ReduceKernels& kernels_;
  RowPicker data_;
  core::MutableElements result_;
  std::optional<RowPicker> weight_;
  std::optional<RowPicker> winners_;  // Only ever compared, so its values need no check.
  std::optional<core::MutableElements> index_;
  std::optional<RowAdder> adder_;  // If the messages are the rows as they are.
};

}  // namespace

void reduce_groups(const Reduction& reduction, core::Threads threads) {
  if (reduction.result.size() == 0) return;
  const core::Groups& groups = reduction.edges.groups;
  const std::int64_t width = reduction.result.size() / groups.count;
  core::visit_dtype<float, double, std::int32_t, std::int64_t>(
      working_dtype(reduction.data.dtype()), [&]<typename T>(std::type_identity<T>) {
        const Reducer<T> reducer(reduction, width);
        for_each_tile(groups, {width, reducer.cell_bytes()}, threads,
                      [&](const Tile& tile) { reducer.run(tile); });
      });
}

}  // namespace segbin::cpu
