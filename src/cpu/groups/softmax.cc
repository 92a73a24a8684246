#include "cpu/groups/softmax.h"

#include <algorithm>
#include <functional>
#include <limits>
#include <optional>

#include "core/dtypes.h"
#include "cpu/groups/entry_block.h"
#include "cpu/groups/reduce_kernels.h"
#include "cpu/groups/softmax_kernels.h"

namespace segbin::cpu {
namespace {

using core::Range;

template <typename T>
class Softmax {
 public:
  Softmax(const core::SegmentSoftmaxProblem& problem, const core::Groups& groups,
          std::int64_t width)
      : groups_(groups),
        kernels_(softmax_kernels<T>()),
        data_(problem.data, width),
        result_(problem.result, width) {
    if (problem.grad != nullptr) grad_.emplace(*problem.grad, width);
  }

  /// Takes as many groups at a time as fit one block, whose rows then stay in their buffer through
  /// all the passes. A larger group is read anew for each.
  void run(const Tile& tile) const {
    const std::int64_t capacity = EntryBlock::capacity(tile.columns.size * sizeof(double));
    const std::uint32_t* const starts = groups_.starts;
    for (std::int64_t first = tile.groups.first; first < tile.groups.end();) {
      const std::uint32_t* const too_far = std::upper_bound(
          starts + first + 2, starts + tile.groups.end() + 1, starts[first] + capacity);
      const Tile part{{first, too_far - starts - 1 - first}, tile.columns};
      if (grad_) {
        backward(part, *grad_, capacity);
      } else {
        forward(part, capacity);
      }
      first = part.groups.end();
    }
  }

 private:
  static constexpr DType kDType = dtype_of<T>();
  static constexpr std::int64_t kCells = kTileBytes / sizeof(double);

  /// Makes passes over a tile's rows: `pass(block, rows, is_fresh)`. `is_fresh` says that the
  /// buffer behind `rows` does not hold what the pass before left there.
  template <typename... Passes>
  void make_passes(const Tile& tile, std::int64_t capacity, const Passes&... passes) const {
    alignas(core::kCacheLineBytes) T values[kCells];
    const Range entries = groups_.entries_of(tile.groups);
    if (entries.size == 0) return;
    if (entries.size <= capacity) {
      const EntryBlock block(groups_, tile.groups, entries);
      const SlottedRows<T> rows{values, block.slots(), block.size(), tile.columns.size};
      bool is_fresh = true;
      ((passes(block, rows, is_fresh), is_fresh = false), ...);
      return;
    }
    const auto make = [&](const auto& pass) {
      for (const Range some : core::Chunks(entries, capacity)) {
        const EntryBlock block(groups_, tile.groups, some);
        pass(block, SlottedRows<T>{values, block.slots(), block.size(), tile.columns.size}, true);
      }
    };
    (make(passes), ...);
  }

  void forward(const Tile& tile, std::int64_t capacity) const {
    const std::int64_t cells = tile.groups.size * tile.columns.size;
    alignas(core::kCacheLineBytes) T peaks[kCells];
    alignas(core::kCacheLineBytes) double totals[kCells];
    // A finite start makes a group of nothing but -inf give zeros and not NaN.
    std::fill_n(peaks, cells, std::numeric_limits<T>::lowest());
    std::fill_n(totals, cells, 0);
    const auto load = [&](const EntryBlock& block, SlottedRows<T> rows) {
      data_.read(block.positions(), tile.columns, kDType, rows.values);
    };
    const auto exponentiate = [&](const EntryBlock& block, SlottedRows<T> rows, bool is_fresh) {
      if (is_fresh) load(block, rows);
      kernels_.subtract(rows, peaks);
      kernels_.exponentiate(rows.values, rows.count * rows.columns);
    };
    make_passes(
        tile, capacity,
        [&](const EntryBlock& block, SlottedRows<T> rows, bool /*is_fresh*/) {
          load(block, rows);
          kernels_.raise_peaks(rows, peaks);
        },
        [&](const EntryBlock& block, SlottedRows<T> rows, bool is_fresh) {
          exponentiate(block, rows, is_fresh);
          kernels_.add_to_totals(rows, totals);
        },
        [&](const EntryBlock& block, SlottedRows<T> rows, bool is_fresh) {
          if (is_fresh) exponentiate(block, rows, is_fresh);
          // The peak's own term is 1, so only a total of 0 is below that.
          alignas(core::kCacheLineBytes) T factors[kCells];
          std::transform(totals, totals + cells, factors,
                         [](double total) { return 1 / std::max(static_cast<T>(total), T{1}); });
          kernels_.multiply(rows, factors);
          result_.write(block.positions(), tile.columns, kDType, rows.values);
        });
  }

  void backward(const Tile& tile, const RowPicker& grad, std::int64_t capacity) const {
    const std::int64_t cells = tile.groups.size * tile.columns.size;
    alignas(core::kCacheLineBytes) T y[kCells];
    alignas(core::kCacheLineBytes) T other[kCells];
    alignas(core::kCacheLineBytes) double totals[kCells];
    std::fill_n(totals, cells, 0);
    const auto load = [&](const EntryBlock& block, SlottedRows<T> rows) {
      grad.read(block.positions(), tile.columns, kDType, rows.values);
      data_.read(block.positions(), tile.columns, kDType, y);
    };
    const auto times_y = [&](SlottedRows<T> rows, T* products) {
      std::transform(rows.values, rows.values + rows.count * rows.columns, y, products,
                     std::multiplies<>());
    };
    make_passes(
        tile, capacity,
        [&](const EntryBlock& block, SlottedRows<T> rows, bool /*is_fresh*/) {
          load(block, rows);
          times_y(rows, other);
          kernels_.add_to_totals({other, rows.slots, rows.count, rows.columns}, totals);
        },
        [&](const EntryBlock& block, SlottedRows<T> rows, bool is_fresh) {
          if (is_fresh) load(block, rows);
          std::copy_n(totals, cells, other);
          kernels_.subtract(rows, other);
          times_y(rows, rows.values);
          result_.write(block.positions(), tile.columns, kDType, rows.values);
        });
  }

  const core::Groups& groups_;
  SoftmaxKernels<T> kernels_;
  RowPicker data_;
  RowPlacer result_;
  std::optional<RowPicker> grad_;
};

}  // namespace

void softmax_groups(const core::SegmentSoftmaxProblem& problem, const core::Groups& groups,
                    core::Threads threads) {
  const std::int64_t width = problem.data.size() / problem.data.shape()[0];
  core::visit_dtype<float, double>(working_dtype(problem.data.dtype()),
                                   [&]<typename T>(std::type_identity<T>) {
                                     const Softmax<T> softmax(problem, groups, width);
                                     for_each_tile(groups, {width, sizeof(double)}, threads,
                                                   [&](const Tile& tile) { softmax.run(tile); });
                                   });
}

}  // namespace segbin::cpu
