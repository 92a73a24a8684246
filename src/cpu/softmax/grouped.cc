#include "cpu/softmax/grouped.h"

#include <algorithm>
#include <functional>
#include <optional>

#include "core/convert.h"
#include "core/dtypes.h"
#include "cpu/grouped/entry_block.h"
#include "cpu/grouped/tiling.h"
#include "cpu/softmax/kernels.h"
#include "cpu/tables/reducer_kernels.h"
#include "cpu/tables/sum_kernels.h"

namespace segbin::cpu {
namespace {

using core::Range;
using grouped::EntryBlock;
using grouped::Tile;

template <typename T>
class Softmax {
 public:
  Softmax(const reducers::SoftmaxProblem& problem, const core::Groups& groups)
      : groups_(groups),
        kernels_(softmax_kernels<T>()),
        maxima_(reducer_kernels({Reduce::kMax, kDType})),
        sums_(*find_sum_kernels(DType::kFloat64, DType::kFloat64)),
        data_(problem.data, problem.width),
        result_(problem.result, problem.width) {
    if (problem.grad != nullptr) grad_.emplace(*problem.grad, problem.width);
  }

  Panels panels() const { return data_.panels(); }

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
  static constexpr std::int64_t kCells = kBufferBytes / sizeof(double);

  static Addends addends_of(const EntryBlock& block, const void* values, std::int64_t columns) {
    return {
        PlainRows::packed(values, block.size(), columns), block.slots(), {}, block.has_long_runs()};
  }

  template <typename Cell>
  static Table table_of(Cell* cells, const Tile& tile) {
    const std::int64_t stride = tile.columns.size * sizeof(Cell);
    return {reinterpret_cast<std::byte*>(cells), stride, stride, tile.columns.size};
  }

  void add_to_totals(const EntryBlock& block, const T* values, const Tile& tile,
                     double* totals) const {
    Buffer wide;
    core::convert(kDType, values, DType::kFloat64, wide.bytes, block.size() * tile.columns.size);
    sums_.add(addends_of(block, wide.bytes, tile.columns.size), table_of(totals, tile));
  }

  /// Makes passes over a tile's rows: `pass(block, rows, is_fresh)`. `is_fresh` says that `rows`
  /// does not hold the previous pass's values, so the pass must load them again.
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
    std::fill_n(peaks, cells, kLeastPeak<T>);
    std::fill_n(totals, cells, 0);
    const auto load = [&](const EntryBlock& block, SlottedRows<T> rows) {
      data_.read(block.rows(), tile.columns, kDType, rows.values);
    };
    const auto exponentiate = [&](const EntryBlock& block, SlottedRows<T> rows, bool is_fresh) {
      if (is_fresh) load(block, rows);
      kernels_.subtract(rows, peaks, rows.columns);
      kernels_.exponentiate(rows.values, rows.count * rows.columns);
    };
    make_passes(
        tile, capacity,
        [&](const EntryBlock& block, SlottedRows<T> rows, bool /*is_fresh*/) {
          load(block, rows);
          maxima_.add(addends_of(block, rows.values, rows.columns), table_of(peaks, tile));
        },
        [&](const EntryBlock& block, SlottedRows<T> rows, bool is_fresh) {
          exponentiate(block, rows, is_fresh);
          add_to_totals(block, rows.values, tile, totals);
        },
        [&](const EntryBlock& block, SlottedRows<T> rows, bool is_fresh) {
          if (is_fresh) exponentiate(block, rows, is_fresh);
          alignas(core::kCacheLineBytes) T factors[kCells];
          invert_totals(totals, cells, factors);
          kernels_.multiply(rows, factors, rows.columns);
          result_.write(block.rows(), tile.columns, kDType, rows.values);
        });
  }

  void backward(const Tile& tile, const Rows& grad, std::int64_t capacity) const {
    const std::int64_t cells = tile.groups.size * tile.columns.size;
    alignas(core::kCacheLineBytes) T y[kCells];
    alignas(core::kCacheLineBytes) T other[kCells];
    alignas(core::kCacheLineBytes) double totals[kCells];
    std::fill_n(totals, cells, 0);
    const auto load = [&](const EntryBlock& block, SlottedRows<T> rows) {
      grad.read(block.rows(), tile.columns, kDType, rows.values);
      data_.read(block.rows(), tile.columns, kDType, y);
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
          add_to_totals(block, other, tile, totals);
        },
        [&](const EntryBlock& block, SlottedRows<T> rows, bool is_fresh) {
          if (is_fresh) load(block, rows);
          std::copy_n(totals, cells, other);
          kernels_.subtract(rows, other, rows.columns);
          times_y(rows, rows.values);
          result_.write(block.rows(), tile.columns, kDType, rows.values);
        });
  }

  const core::Groups& groups_;
  SoftmaxKernels<T> kernels_;
  ReducerKernels maxima_;
  SumKernels sums_;
  Rows data_;
  MutableRows result_;
  std::optional<Rows> grad_;
};

}  // namespace

void softmax_groups(const reducers::SoftmaxProblem& problem, const core::Groups& groups,
                    core::Threads threads) {
  if (groups.entries().size < problem.keys.rows()) clear(problem.result, threads);
  core::visit_dtype<float, double>(
      core::working_dtype(problem.data.dtype()), [&]<typename T>(std::type_identity<T> /*type*/) {
        const Softmax<T> softmax(problem, groups);
        grouped::for_each_tile(groups, {softmax.panels(), sizeof(double)}, threads,
                               [&](const Tile& tile) { softmax.run(tile); });
      });
}

}  // namespace segbin::cpu
