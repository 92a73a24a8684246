#include "cpu/reduce/column_spread.h"

#include <algorithm>

#include "core/elements.h"
#include "core/tuning.h"
#include "cpu/keys/key_reader.h"
#include "cpu/rows/row_kernels.h"

namespace segbin::cpu {
namespace {

using core::Range;
using reducers::ReduceBackwardProblem;

// In a shorter batch, finding where each column starts takes longer than transposing.
constexpr std::int64_t kMinRows = 64;

/// The address of the element whose row-major index is `index`.
template <typename T>
T* element_at(const TensorView& view, std::int64_t index) {
  auto* address = static_cast<std::byte*>(const_cast<void*>(view.data()));
  for (int axis = view.rank() - 1; axis >= 0 && index > 0; --axis) {
    address += index % view.shape()[axis] * view.byte_strides()[axis];
    index /= view.shape()[axis];
  }
  return reinterpret_cast<T*>(address);
}

/// Whether each column of a batch's `length` rows is a plain array.
bool has_plain_columns(const TensorView& view, std::int64_t length, std::int64_t width) {
  if (!core::Elements(view).is_plain()) return false;
  std::int64_t inside = 1;  // The elements of one step along the axis.
  for (int axis = view.rank() - 1; inside < length * width; inside *= view.shape()[axis--]) {
    const bool is_of_rows = inside >= width && view.shape()[axis] > 1;
    if (is_of_rows && view.byte_strides()[axis] != inside / width * size_of(view.dtype())) {
      return false;
    }
  }
  return true;
}

template <typename T>
class ColumnSpread {
 public:
  ColumnSpread(const ReduceBackwardProblem& problem, const std::int32_t* counts)
      : problem_(problem), keys_(problem.keys), counts_(counts) {}

  /// `rows` count from the start of `batch`.
  void run(KeyReader& reader, std::int64_t batch, Range rows, Range columns) const {
    const std::int64_t first_row = batch * keys_.length + rows.first;
    const std::int64_t first_slot = batch * keys_.bins;
    const Entries entries = reader.select({first_row, rows.size}, {0, keys_.bins});
    std::uint32_t sizes[kBlockKeys];
    if (problem_.is_mean) {
      std::fill_n(sizes, rows.size, 1);
      for (std::int64_t i = 0; i < entries.count; ++i) {
        const std::int64_t slot = first_slot + entries.slots[i];
        sizes[entries.position(i)] = keys_.groups ? keys_.groups->size_of(slot) : counts_[slot];
      }
    }
    for (std::int64_t column = columns.first; column < columns.end(); ++column) {
      T* const values = element_at<T>(problem_.result, first_row * problem_.width + column);
      look_up(element_at<T>(problem_.grad, first_slot * problem_.width + column), entries,
              rows.size, values);
      if (problem_.is_mean) kernels_.divide(sizes, rows.size, 1, values);
    }
  }

 private:
  static void look_up(const T* table, const Entries& entries, std::int64_t rows, T* values) {
    const std::uint32_t* const slots = entries.slots;
    if (entries.count == rows) {
#pragma GCC unroll 8
      for (std::int64_t i = 0; i < rows; ++i) values[i] = table[slots[i]];
      return;
    }
    std::fill_n(values, rows, 0);
    for (std::int64_t i = 0; i < entries.count; ++i) values[entries.position(i)] = table[slots[i]];
  }

  const ReduceBackwardProblem& problem_;
  const Keys& keys_;
  const std::int32_t* counts_;
  RowKernels kernels_ = row_kernels(dtype_of<T>());
};

template <typename T>
void spread_columns(const ReduceBackwardProblem& problem, const std::int32_t* counts,
                    core::Threads threads) {
  const Keys& keys = problem.keys;
  // The columns of a panel share the reading of the keys, and their slots stay in the cache.
  const std::int64_t column_bytes = keys.bins * std::int64_t{sizeof(T)};
  const std::int64_t panel_width =
      std::clamp<std::int64_t>(core::tuning().core_cache_bytes / 4 / column_bytes, 1, 16);
  const std::int64_t panels = core::ceil_div(problem.width, panel_width);
  const std::int64_t blocks = core::ceil_div(keys.length, kBlockKeys);
  const ColumnSpread<T> spread(problem, counts);
  threads = threads.for_work(static_cast<double>(keys.rows()) * (0.5 + 0.5 * problem.width));
  core::parallel_runs(threads, keys.batches * panels * blocks, [&](Range tasks, int /*worker*/) {
    KeyReader reader(keys);
    for (std::int64_t task = tasks.first; task < tasks.end(); ++task) {
      const std::int64_t row = task % blocks * kBlockKeys;
      const std::int64_t column = task / blocks % panels * panel_width;
      spread.run(reader, task / blocks / panels, {row, std::min(kBlockKeys, keys.length - row)},
                 {column, std::min(panel_width, problem.width - column)});
    }
  });
}

}  // namespace

bool spread_by_columns(const ReduceBackwardProblem& problem, const std::int32_t* counts,
                       core::Threads threads) {
  const Keys& keys = problem.keys;
  const DType dtype = problem.grad.dtype();
  if (problem.index != nullptr || keys.length < kMinRows || keys.bins == 0 ||
      dtype != core::working_dtype(dtype) || dtype != problem.result.dtype() ||
      !has_plain_columns(problem.result, keys.length, problem.width) ||
      !has_plain_columns(problem.grad, keys.bins, problem.width)) {
    return false;
  }
  (dtype == DType::kFloat32 ? spread_columns<float> : spread_columns<double>)(problem, counts,
                                                                              threads);
  return true;
}

}  // namespace segbin::cpu
