#include "cpu/exact/adder.h"

#include <cmath>
#include <type_traits>

#include "core/dtypes.h"
#include "cpu/keys/count_slots.h"

namespace segbin::cpu::exact {
namespace {

using core::Range;

constexpr std::int64_t kCapacity = kBufferBytes / sizeof(double);

/// A double cannot hold every integer of 64 bits, but it can hold either half of one.
void keep_half(const std::uint64_t* integers, std::int64_t count, bool is_signed, bool is_upper,
               double* halves) {
  for (std::int64_t i = 0; i < count; ++i) {
    const std::uint64_t bits = integers[i];
    const auto upper =
        static_cast<std::int64_t>(is_signed ? static_cast<std::int64_t>(bits) >> 32 : bits >> 32);
    halves[i] = is_upper ? static_cast<double>(upper) * 0x1p32 : static_cast<std::uint32_t>(bits);
  }
}

}  // namespace

Adder::Adder(const reducers::ReduceProblem& problem)
    : data_(problem.data, problem.width),
      masks_(problem.gaps, problem.width),
      format_(problem.exact->format),
      has_gaps_(masks_.any() || problem.gaps.skips_nan),
      skips_nan_(problem.gaps.skips_nan),
      needs_counts_(!problem.exact->partial.empty() || problem.outputs[0].fill) {}

Cells Adder::blank(std::int64_t slots, std::int64_t columns) const {
  return {.format = format_,
          .slots = slots,
          .columns = columns,
          .states = nullptr,
          .has_gaps = has_gaps_};
}

template <typename T>
void Adder::add_copied(RowList rows, Range columns, Terms terms, Cells& cells) const {
  const std::int64_t size = rows.count * columns.size;
  alignas(core::kCacheLineBytes) T values[kCapacity];
  std::uint8_t kept[kCapacity];
  if (has_gaps_) masks_.read(rows, columns, kept);
  const auto add_kept = [&] {
    for (std::int64_t i = 0; i < (has_gaps_ ? size : 0); ++i) {
      kept[i] &= static_cast<int>(!skips_nan_) | static_cast<int>(!std::isnan(values[i]));
      values[i] = reducers::pick(reducers::mask_of<T>(kept[i] != 0), values[i], T{0});
    }
    terms.rows = PlainRows::packed(values, rows.count, columns.size);
    add_terms(terms, cells);
  };

  const DType dtype = data_.dtype();
  if (!core::is_integer(dtype) || size_of(dtype) < 8) {
    data_.read(rows, columns, dtype_of<T>(), values);
    add_kept();
  } else if constexpr (std::is_same_v<T, double>) {
    std::uint64_t integers[kCapacity];
    data_.read(rows, columns, dtype, integers);
    for (const bool is_upper : {true, false}) {
      keep_half(integers, size, dtype == DType::kInt64, is_upper, values);
      add_kept();
    }
  }

  for (std::int64_t i = 0; i < (has_gaps_ && cells.counts != nullptr ? rows.count : 0); ++i) {
    std::int64_t* const counts = &cells.count(terms.slots[i], terms.columns.first);
    for (std::int64_t k = 0; k < columns.size; ++k) counts[k] += kept[i * columns.size + k];
  }
}

void Adder::add(RowList rows, Range columns, Terms terms, Cells& cells) const {
  if (rows.count == 0) return;
  if (!has_gaps_ && cells.counts != nullptr) {
    count_slots({terms.slots, nullptr, rows.count, 0, {}}, cells.counts);
  }
  if (rows.numbers == nullptr) {
    terms.next_rows = data_.lookahead({rows.first, rows.count}, columns, rows.count);
  }
  // Single values are quicker gathered first, as the loop over a plain array is the tightest.
  const bool is_quick = columns.size > 1 || rows.numbers == nullptr;
  if (data_.dtype() == (format_.is_wide() ? DType::kFloat64 : DType::kFloat32) && !has_gaps_ &&
      is_quick && data_.is_plain(columns)) {
    terms.rows = data_.in_place(rows, columns);
    terms.columns = {0, columns.size};
    return add_terms(terms, cells);
  }
  for_each_piece(rows.count, columns.size, kCapacity, rows.count, [&](Range some, Range part) {
    Terms piece = terms;
    piece.columns = part;
    piece.slots += some.first;
    const auto add = format_.is_wide() ? &Adder::add_copied<double> : &Adder::add_copied<float>;
    (this->*add)(rows.slice(some), part.shifted(columns.first), piece, cells);
  });
}

}  // namespace segbin::cpu::exact
