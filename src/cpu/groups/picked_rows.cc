#include "cpu/groups/picked_rows.h"

#include <array>
#include <cstring>
#include <numeric>

#include "core/convert.h"
#include "cpu/groups/entry_block.h"

namespace segbin::cpu {
namespace {

using core::Range;

constexpr auto kCounting = [] {
  std::array<std::uint32_t, EntryBlock::kMaxSize> numbers{};
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}();

/// Copies between picked rows and a buffer without gaps. Sizes are in bytes. `kBytes` is
/// `row_bytes`, or 0 where that is not one of the common sizes, for which a call would cost more
/// than the copy.
template <bool kToRows, std::int64_t kBytes = 32>
void copy_rows(std::byte* rows, std::int64_t stride, const RowList list, std::byte* packed,
               std::int64_t row_bytes) {
  if constexpr (kBytes > 0) {
    if (row_bytes != kBytes) {
      return copy_rows<kToRows, kBytes / 2>(rows, stride, list, packed, row_bytes);
    }
  }
  const std::int64_t bytes = kBytes > 0 ? kBytes : row_bytes;
  const std::int64_t ahead = std::clamp<std::int64_t>(4096 / bytes, 1, 32);
  for (std::int64_t i = 0; i < list.count; ++i, packed += bytes) {
    const std::byte* const later = rows + list.later(i, ahead) * stride;
    for (std::int64_t at = 0; at < bytes; at += core::kCacheLineBytes) {
      __builtin_prefetch(later + at, kToRows ? 1 : 0);
    }
    std::byte* const row = rows + list.numbers[i] * stride;
    std::memcpy(kToRows ? row : packed, kToRows ? packed : row, bytes);
  }
}

std::byte* writable(const void* data) { return static_cast<std::byte*>(const_cast<void*>(data)); }

template <bool kToRows>
void copy_picked(const PickedRows& rows, DType dtype, std::int64_t columns, void* packed) {
  copy_rows<kToRows>(writable(rows.first), rows.stride * size_of(dtype), rows.list,
                     static_cast<std::byte*>(packed), columns * size_of(dtype));
}

}  // namespace

PickedRows PickedRows::packed(const void* buffer, std::int64_t count, std::int64_t columns) {
  return {buffer, columns, {kCounting.data(), count, count}};
}

RowPicker::RowPicker(const TensorView& tensor, std::int64_t width)
    : elements_(tensor), width_(width), row_stride_(elements_.row_stride(width)) {}

PickedRows RowPicker::in_place(RowList list, Range columns) const {
  const auto* const data = static_cast<const std::byte*>(elements_.data());
  return {data + columns.first * size_of(dtype()), row_stride_.value_or(0), list};
}

void RowPicker::read(RowList list, Range columns, DType dtype, void* buffer) const {
  if (!has_plain_rows()) {
    auto* to = static_cast<std::byte*>(buffer);
    for (std::int64_t i = 0; i < list.count; ++i, to += columns.size * size_of(dtype)) {
      elements_.read(columns.shifted(list.numbers[i] * width_), dtype, to);
    }
  } else if (dtype == this->dtype()) {
    copy_picked<false>(in_place(list, columns), dtype, columns.size, buffer);
  } else {
    TileBuffer packed;
    copy_picked<false>(in_place(list, columns), this->dtype(), columns.size, packed.bytes);
    core::convert(this->dtype(), packed.bytes, dtype, buffer, list.count * columns.size);
  }
}

PickedRows RowPicker::view(RowList list, Range columns, DType dtype, void* buffer) const {
  if (has_plain_rows() && dtype == this->dtype()) return in_place(list, columns);
  read(list, columns, dtype, buffer);
  return PickedRows::packed(buffer, list.count, columns.size);
}

void RowPlacer::write(RowList list, Range columns, DType dtype, const void* buffer) const {
  if (!has_plain_rows()) {
    const auto* from = static_cast<const std::byte*>(buffer);
    for (std::int64_t i = 0; i < list.count; ++i, from += columns.size * size_of(dtype)) {
      destination_.write(columns.shifted(list.numbers[i] * width_), dtype, from);
    }
  } else if (dtype == this->dtype()) {
    copy_picked<true>(in_place(list, columns), dtype, columns.size, writable(buffer));
  } else {
    TileBuffer packed;
    core::convert(dtype, buffer, this->dtype(), packed.bytes, list.count * columns.size);
    copy_picked<true>(in_place(list, columns), this->dtype(), columns.size, packed.bytes);
  }
}

}  // namespace segbin::cpu
