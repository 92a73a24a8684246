#include "cpu/rows/copies.h"

#include <algorithm>
#include <cstring>

#include "core/byte_order.h"

namespace segbin::cpu {
namespace {

/// The common row sizes are compiled as constants, because calling `memcpy` would cost more than
/// such a copy. The recursion tries each `kBytes` in turn, and 0 handles any other size.
template <bool kToTensor, std::int64_t kBytes>
void copy_sized_rows(std::byte* origin, std::int64_t stride, const RowList list, std::byte* packed,
                     std::int64_t row_bytes) {
  if constexpr (kBytes > 0) {
    if (row_bytes != kBytes) {
      constexpr std::int64_t kNext = kBytes == 16 ? 12 : kBytes == 12 ? 8 : kBytes / 2;
      return copy_sized_rows<kToTensor, kNext>(origin, stride, list, packed, row_bytes);
    }
  }
  const std::int64_t bytes = kBytes > 0 ? kBytes : row_bytes;
  const std::int64_t ahead = std::clamp<std::int64_t>(4096 / bytes, 1, 32);
  for (std::int64_t i = 0; i < list.count; ++i, packed += bytes) {
    const std::byte* const later = origin + list.later(i, ahead) * stride;
    for (std::int64_t at = 0; at < bytes; at += core::kCacheLineBytes) {
      __builtin_prefetch(later + at, kToTensor ? 1 : 0);
    }
    std::byte* const row = origin + list[i] * stride;
    std::memcpy(kToTensor ? row : packed, kToTensor ? packed : row, bytes);
  }
}

template <bool kToTensor, typename Word, bool kSwap>
void copy_words(const ApartColumns columns, std::byte* origin, std::int64_t stride,
                const RowList list) {
  const auto copy = [](std::byte* in_tensor, std::byte* packed) {
    Word word;
    std::memcpy(&word, kToTensor ? packed : in_tensor, sizeof word);
    if constexpr (kSwap) word = core::swap_bytes(word);
    std::memcpy(kToTensor ? in_tensor : packed, &word, sizeof word);
  };
  std::byte* packed = columns.packed;
  if (list.numbers == nullptr) {  // Down each column, as its rows may be neighbours.
    for (const std::int64_t offset : columns.offsets) {
      std::byte* const first = origin + list.first * stride + offset;
#pragma GCC unroll 4
      for (std::int64_t i = 0; i < list.count; ++i) {
        copy(first + i * stride, packed + i * columns.packed_stride);
      }
      packed += sizeof(Word);
    }
    return;
  }
  for (std::int64_t i = 0; i < list.count; ++i, packed += columns.packed_stride) {
    std::byte* const row = origin + list[i] * stride;
    for (std::size_t k = 0; k < columns.offsets.size(); ++k) {
      copy(row + columns.offsets[k], packed + k * sizeof(Word));
    }
  }
}

}  // namespace

template <bool kToTensor>
void copy_rows(std::byte* origin, std::int64_t stride, RowList list, std::byte* packed,
               std::int64_t row_bytes) {
  copy_sized_rows<kToTensor, 64>(origin, stride, list, packed, row_bytes);
}

template <bool kToTensor>
void copy_columns(const ApartColumns& columns, std::byte* origin, std::int64_t stride,
                  RowList list) {
  const auto copy_if_sized = [&]<typename Word>(Word /*zero*/) {
    if (columns.bytes != sizeof(Word)) return;
    (columns.is_swapped ? copy_words<kToTensor, Word, true>
                        : copy_words<kToTensor, Word, false>)(columns, origin, stride, list);
  };
  copy_if_sized(std::uint8_t{});
  copy_if_sized(std::uint16_t{});
  copy_if_sized(std::uint32_t{});
  copy_if_sized(std::uint64_t{});
}

template void copy_rows<false>(std::byte*, std::int64_t, RowList, std::byte*, std::int64_t);
template void copy_rows<true>(std::byte*, std::int64_t, RowList, std::byte*, std::int64_t);
template void copy_columns<false>(const ApartColumns&, std::byte*, std::int64_t, RowList);
template void copy_columns<true>(const ApartColumns&, std::byte*, std::int64_t, RowList);

}  // namespace segbin::cpu
