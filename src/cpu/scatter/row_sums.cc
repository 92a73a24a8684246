#include "cpu/scatter/row_sums.h"

#include <algorithm>
#include <bit>
#include <cstring>

namespace segbin::cpu {
namespace {

using core::Range;

/// A narrow row is padded to a power of two, so that one vector operation adds it.
std::int64_t padded_width(std::int64_t width, DType dtype) {
  if (width * size_of(dtype) > core::kCacheLineBytes) return width;
  return static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(width)));
}

}  // namespace

std::int64_t precise_parts(std::int64_t rows, std::int64_t segments, std::int64_t width) {
  // Wide rows are spread over threads by segment. For narrow ones, a part must be worth a task,
  // and its table must be small beside its rows.
  if (width > 32 || segments == 0) return 1;
  const std::int64_t most = std::min({std::int64_t{64}, rows / segments / 16, rows * width >> 15});
  return static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(most) | 1));
}

RowSums::RowSums(const RowAdder& adder, const core::MutableElements& result, bool accumulate,
                 std::int64_t length, std::int64_t bins, std::optional<std::int64_t> parts)
    : adder_(adder), result_(result), accumulate_(accumulate), table_width_(adder.width()) {
  const DType dtype = adder.sum_dtype();
  // Padding pays once there are several rows for each slot that must be unpacked.
  if (length / 8 >= bins) table_width_ = padded_width(adder.width(), dtype);
  const std::int64_t slot_bytes = table_width_ * size_of(dtype);
  traits_ = {.slot_bytes = slot_bytes,
             .summand_bytes = adder.width() * size_of(adder.data().dtype()),
             .nanoseconds_per_id = 0.5 + 0.05 * static_cast<double>(slot_bytes),
             .block_ids = adder.block_rows(),
             .parts = parts,
             .works_in_place =
                 result.is_dense() && result.dtype() == dtype && table_width_ == adder.width()};
}

std::byte* RowSums::result_table() const { return static_cast<std::byte*>(result_.data()); }

Range RowSums::elements_of(Range slots) const {
  return {slots.first * adder_.width(), slots.size * adder_.width()};
}

void RowSums::start(Range slots, std::byte* table) const {
  if (!accumulate_ || table_width_ != adder_.width()) {
    std::memset(table, 0, slots.size * traits_.slot_bytes);
  }
  if (!accumulate_) return;
  if (table_width_ != adder_.width()) {
    for (std::int64_t i = 0; i < slots.size; ++i) {
      result_.read(elements_of({slots.first + i, 1}), adder_.sum_dtype(),
                   table + i * traits_.slot_bytes);
    }
  } else if (!traits_.works_in_place ||
             table != result_table() + slots.first * traits_.slot_bytes) {
    result_.read(elements_of(slots), adder_.sum_dtype(), table);
  }
}

void RowSums::add(Range block, const Entries& entries, std::byte* table) const {
  adder_.scatter(block, entries, table, table_width_);
}

void RowSums::read_and_add(Range positions, IdReader& reader, Range window, std::byte* table,
                           std::byte* front) const {
  if (traits_.slot_bytes != 4)
    return Accumulator::read_and_add(positions, reader, window, table, front);
  for (const Range block : core::Chunks(positions, traits_.block_ids)) {
    adder_.scatter_words(block, reader, window, table);
  }
}

void RowSums::merge(const std::byte* later, std::int64_t count, std::byte* table) const {
  const DType dtype = adder_.sum_dtype();  // Float32 sums are never cut into parts.
  const auto add = dtype == DType::kFloat64 ? add_cells<double>
                   : dtype == DType::kInt64 ? add_cells<std::uint64_t>
                                            : add_cells<std::uint32_t>;
  add(later, count * table_width_, table);
}

void RowSums::store(Range slots, const std::byte* table) const {
  const DType dtype = adder_.sum_dtype();
  if (table_width_ == adder_.width()) return result_.write(elements_of(slots), dtype, table);

  // Each row is copied with its padding, which the next then overwrites.
  constexpr std::int64_t kRows = 64;
  alignas(core::kCacheLineBytes) std::byte packed[kRows * core::kCacheLineBytes];
  const std::int64_t row_bytes = adder_.width() * size_of(dtype);
  for (const Range rows : core::Chunks(slots, kRows)) {
    for (std::int64_t i = 0; i < rows.size; ++i, table += traits_.slot_bytes) {
      for (std::int64_t at = 0; at < traits_.slot_bytes; at += 16) {
        std::memcpy(packed + i * row_bytes + at, table + at, 16);
      }
    }
    result_.write(elements_of(rows), dtype, packed);
  }
}

}  // namespace segbin::cpu
