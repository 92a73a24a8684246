#include "core/elements.h"

#include <algorithm>
#include <cstring>

#include "core/byte_order.h"
#include "core/convert.h"
#include "core/memory.h"

namespace segbin::core {
namespace {

// Elements that need both packing and conversion pass through a buffer of this many.
constexpr std::int64_t kPackedElements = 512;

template <typename Word, bool kSwap>
void copy_words(const std::byte* from, std::int64_t from_stride, std::byte* to,
                std::int64_t to_stride, std::int64_t count) {
  if (!kSwap && from_stride == to_stride) {  // One side is packed, so both are.
    std::memcpy(to, from, count * sizeof(Word));
    return;
  }
#pragma GCC unroll 4
  for (std::int64_t i = 0; i < count; ++i) {
    Word word;
    std::memcpy(&word, from + i * from_stride, sizeof word);
    if constexpr (kSwap) word = swap_bytes(word);
    std::memcpy(to + i * to_stride, &word, sizeof word);
  }
}

auto word_copier(std::int64_t bytes, bool swap) {
  switch (bytes) {
    case 1:
      return &copy_words<std::uint8_t, false>;
    case 2:
      return swap ? &copy_words<std::uint16_t, true> : &copy_words<std::uint16_t, false>;
    case 4:
      return swap ? &copy_words<std::uint32_t, true> : &copy_words<std::uint32_t, false>;
    default:
      return swap ? &copy_words<std::uint64_t, true> : &copy_words<std::uint64_t, false>;
  }
}

}  // namespace

Elements::Elements(const TensorView& view)
    : data_(static_cast<std::byte*>(const_cast<void*>(view.data()))),
      size_(view.size()),
      dtype_(view.dtype()),
      is_swapped_(view.byte_order() != std::endian::native) {
  const std::int64_t bytes = size_of(dtype_);
  is_plain_ = !is_swapped_ && is_aligned(data_, bytes);
  for (int axis = view.rank() - 1; axis >= 0 && size_ > 0; --axis) {
    const Axis next{view.shape()[axis], view.byte_strides()[axis]};
    if (next.size == 1) continue;
    is_plain_ &= (next.stride & (bytes - 1)) == 0;
    if (rank_ > 0 && next.stride == Int128{axes_[rank_ - 1].size} * axes_[rank_ - 1].stride) {
      axes_[rank_ - 1].size *= next.size;
    } else {
      axes_[rank_++] = next;
    }
  }
  if (rank_ == 0) axes_[rank_++] = {size_, bytes};
  is_dense_ = is_plain_ && rank_ == 1 && axes_[0].stride == bytes;
}

std::byte* Elements::plain_array(Range range) const {
  if (is_dense_) return data_ + range.first * size_of(dtype_);
  if (!is_plain_ || axes_[0].stride != size_of(dtype_) ||
      range.first % axes_[0].size + range.size > axes_[0].size) {
    return nullptr;
  }
  std::int64_t offset = 0;
  std::int64_t rest = range.first;
  for (int axis = 0; axis < rank_; ++axis) {
    offset += rest % axes_[axis].size * axes_[axis].stride;
    rest /= axes_[axis].size;
  }
  return data_ + offset;
}

template <bool kToTensor>
void Elements::transfer(Range range, std::byte* packed) const {
  const std::int64_t bytes = size_of(dtype_);
  const auto copy = word_copier(bytes, is_swapped_);
  const Axis inner = axes_[0];
  std::array<std::int64_t, kMaxRank> index;
  std::int64_t offset = 0;  // Of the current run along the innermost axis.
  std::int64_t rest = range.first / inner.size;
  for (int axis = 1; axis < rank_; ++axis) {
    index[axis] = rest % axes_[axis].size;
    rest /= axes_[axis].size;
    offset += index[axis] * axes_[axis].stride;
  }

  std::int64_t skipped = range.first % inner.size;
  for (std::int64_t left = range.size;; skipped = 0) {
    const std::int64_t count = std::min(left, inner.size - skipped);
    std::byte* const run = data_ + offset + skipped * inner.stride;
    if constexpr (kToTensor) {
      copy(packed, bytes, run, inner.stride, count);
    } else {
      copy(run, inner.stride, packed, bytes, count);
    }
    packed += count * bytes;
    left -= count;
    if (left == 0) return;
    int axis = 1;
    for (; index[axis] + 1 == axes_[axis].size; ++axis) {
      offset -= index[axis] * axes_[axis].stride;
      index[axis] = 0;
    }
    ++index[axis];
    offset += axes_[axis].stride;
  }
}

void Elements::read(Range range, DType dtype, void* buffer) const {
  if (range.size == 0) return;
  auto* to = static_cast<std::byte*>(buffer);
  if (const std::byte* from = plain_array(range)) {
    convert(dtype_, from, dtype, to, range.size);
  } else if (dtype == dtype_) {
    transfer<false>(range, to);
  } else {
    alignas(kCacheLineBytes) std::byte packed[kPackedElements * sizeof(double)];
    for (const Range block : Chunks(range, kPackedElements)) {
      transfer<false>(block, packed);
      convert(dtype_, packed, dtype, to + (block.first - range.first) * size_of(dtype), block.size);
    }
  }
}

const void* Elements::view_strided(Range range, DType dtype, void* buffer) const {
  if (dtype == dtype_ && range.size > 0) {
    if (const std::byte* in_place = plain_array(range)) return in_place;
  }
  read(range, dtype, buffer);
  return buffer;
}

void MutableElements::stream(Range range, DType dtype, const std::byte* values) const {
  const std::int64_t bytes = size_of(dtype_);
  const std::int64_t per_line = kCacheLineBytes / bytes;
  std::byte* const to = data_ + range.first * bytes;
  const std::int64_t head = (align_to_cache_line(to) - to) / bytes;
  const Range lines{head, (range.size - head) / per_line * per_line};
  convert(dtype, values, dtype_, to, head);
  alignas(kCacheLineBytes) std::byte packed[kPackedElements * sizeof(double)];
  for (const Range block : Chunks(lines, kPackedElements)) {
    const std::byte* const from = values + block.first * size_of(dtype);
    if (dtype != dtype_) convert(dtype, from, dtype_, packed, block.size);
    stream_lines(dtype != dtype_ ? packed : from, to + block.first * bytes, block.size / per_line);
  }
  convert(dtype, values + lines.end() * size_of(dtype), dtype_, to + lines.end() * bytes,
          range.size - lines.end());
}

void MutableElements::write(Range range, DType dtype, const void* values) const {
  if (range.size == 0) return;
  auto* from = static_cast<std::byte*>(const_cast<void*>(values));
  if (range.size >= kPackedElements && prefers_streaming()) {
    stream(range, dtype, from);
  } else if (std::byte* to = plain_array(range)) {
    convert(dtype, from, dtype_, to, range.size);
  } else if (dtype == dtype_) {
    transfer<true>(range, from);
  } else {
    alignas(kCacheLineBytes) std::byte packed[kPackedElements * sizeof(double)];
    for (const Range block : Chunks(range, kPackedElements)) {
      convert(dtype, from + (block.first - range.first) * size_of(dtype), dtype_, packed,
              block.size);
      transfer<true>(block, packed);
    }
  }
}

}  // namespace segbin::core
