#include "cpu/graph/kernels.h"

#include <algorithm>
#include <array>
#include <bit>

#include "core/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/graph/kernels.cc"
#include <hwy/foreach_target.h>

#include "cpu/rows/columns-inl.h"

HWY_BEFORE_NAMESPACE();
namespace segbin::cpu::HWY_NAMESPACE {
namespace {

/// Calls `use(tag, products, cell)` for every vector of every row, whose cells start at
/// `first_cell(row)`.
template <typename T, typename FirstCell, typename Use>
HWY_INLINE void for_each_product(const Messages& messages, const FirstCell& first_cell,
                                 const Use& use) {
  const auto [rows, columns, runs, untyped_weights] = messages;
  const auto* weights = static_cast<const T*>(untyped_weights);
  const std::int64_t ahead = rows_ahead<T>(columns);
  for (std::int64_t i = 0; i < rows.list.count; ++i) {
    const T* row = rows.template row<T>(rows.list[i]);
    const T* later_row = rows.template row<T>(rows.list.later(i, ahead));
    std::int64_t cell = first_cell(i);
    for (std::int64_t left = columns, run = runs.first_end; left > 0;) {
      const T weight = *weights++;
      for_each_vector<T>(
          run,
          [=](auto d, std::int64_t column) HWY_ATTR {
            use(d, hn::Mul(hn::LoadU(d, row + column), hn::Set(d, weight)), cell + column);
          },
          [=](std::int64_t column) HWY_ATTR { fetch_line(later_row + column); });
      row += run;
      later_row += run;
      cell += run;
      left -= run;
      run = std::min(left, runs.width);
    }
  }
}

/// For rows of `kColumns` that have one weight each.
template <typename T, int kColumns>
void weigh_narrow(const Messages messages, T* HWY_RESTRICT products) {
  const auto* const weights = static_cast<const T*>(messages.weights);
  for (std::int64_t i = 0; i < messages.rows.list.count; ++i) {
    const T* const row = messages.rows.row<T>(messages.rows.list[i]);
    for (int k = 0; k < kColumns; ++k) products[i * kColumns + k] = row[k] * weights[i];
  }
}

template <typename T>
HWY_FLATTEN void weigh(const Messages& messages, void* untyped_products) {
  auto* const products = static_cast<T*>(untyped_products);
  const std::int64_t columns = messages.columns;
  if (messages.runs.heads.size == 1 && columns <= 4) {
    constexpr std::array kNarrow{weigh_narrow<T, 1>, weigh_narrow<T, 2>, weigh_narrow<T, 3>,
                                 weigh_narrow<T, 4>};
    return kNarrow[columns - 1](messages, products);
  }
  for_each_product<T>(
      messages, [=](std::int64_t i) { return i * columns; },
      [=](auto d, auto values, std::int64_t cell)
          HWY_ATTR { hn::StoreU(values, d, products + cell); });
}

template <typename T>
HWY_FLATTEN void add(const Messages& messages, const std::uint32_t* slots, void* table) {
  auto* const sums = static_cast<T*>(table);
  for_each_product<T>(
      messages, [slots, columns = messages.columns](std::int64_t i) { return slots[i] * columns; },
      [=](auto d, auto values, std::int64_t cell)
          HWY_ATTR { hn::StoreU(hn::Add(hn::LoadU(d, sums + cell), values), d, sums + cell); });
}

// Left to the compiler's vectoriser, as Highway cannot narrow a mask.
template <typename T>
void add_named(const Messages& messages, const std::uint32_t* slots, const PlainRows& indices,
               const std::uint32_t* positions, void* table) {
  using Bits = hwy::MakeUnsigned<T>;
  const auto [rows, columns, runs, untyped_weights] = messages;
  const auto* weights = static_cast<const T*>(untyped_weights);
  for (std::int64_t i = 0; i < rows.list.count; ++i) {
    fetch_with_indices<T>(rows, indices, i, columns);
    const T* const row = rows.template row<T>(rows.list[i]);
    const auto* const index = indices.row<std::int64_t>(indices.list[i]);
    const std::int64_t position = positions[i];
    T* HWY_RESTRICT const sums = static_cast<T*>(table) + slots[i] * columns;
    for (std::int64_t column = 0, end = runs.first_end; column < columns;
         end = std::min(end + runs.width, columns)) {
      for (const T weight = *weights++; column < end; ++column) {
        // The product is cleared, not the row: zero times an infinite weight would be NaN.
        const Bits kept = Bits{0} - (index[column] == position);
        sums[column] += std::bit_cast<T>(std::bit_cast<Bits>(row[column] * weight) & kept);
      }
    }
  }
}

template <typename T>
HWY_FLATTEN void add_dots(const PlainRows& near, const PlainRows& far, std::int64_t heads,
                          std::int64_t length, void* table) {
  const hn::ScalableTag<T> full;
  const std::int64_t ahead = rows_ahead<T>(heads * length);
  auto* dots = static_cast<T*>(table);
  for (std::int64_t i = 0; i < far.list.count; ++i) {
    const T* a = near.row<T>(near.list[i]);
    const T* b = far.row<T>(far.list[i]);
    const T* later = far.row<T>(far.list.later(i, ahead));
    for (std::int64_t head = 0; head < heads; ++head, a += length, b += length, later += length) {
      auto lanes = hn::Zero(full);
      T sum = 0;
      for_each_vector<T>(
          length,
          [&](auto d, std::int64_t column) HWY_ATTR {
            const auto left = hn::LoadU(d, a + column);
            const auto right = hn::LoadU(d, b + column);
            if constexpr (hn::MaxLanes(decltype(d)()) == kLanes<T>) {
              lanes = hn::MulAdd(left, right, lanes);
            } else {
              sum += hn::GetLane(hn::SumOfLanes(d, hn::Mul(left, right)));
            }
          },
          [=](std::int64_t column) HWY_ATTR { fetch_line(later + column); });
      *dots++ += sum + hn::GetLane(hn::SumOfLanes(full, lanes));
    }
  }
}

template <typename T>
constexpr GraphKernels kKernels{weigh<T>, add<T>, add_named<T>, add_dots<T>};

GraphKernels graph_kernels(DType dtype) {
  return dtype == DType::kFloat32 ? kKernels<float> : kKernels<double>;
}

}  // namespace
}  // namespace segbin::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace segbin::cpu {

GraphKernels graph_kernels(DType dtype) { return SEGBIN_DISPATCH(graph_kernels)(dtype); }

}  // namespace segbin::cpu
#endif
