#include "cpu/rows/row_adder.h"

#include <algorithm>
#include <cstring>

namespace segbin::cpu {
namespace {

using core::Range;

constexpr std::int64_t kStagingBytes = 16 << 10;

// Narrower rows would fill only part of a vector, so they are quicker converted in bulk.
constexpr std::int64_t kMinWidthConvertedInKernel = 16;

struct Staging {
  // With room for the padding that is read past the last row.
  alignas(core::kCacheLineBytes) std::byte bytes[kStagingBytes + core::kCacheLineBytes];
};

}  // namespace

RowAdder::RowAdder(const TensorView& data, std::int64_t width, DType sum_dtype)
    : data_(data),
      width_(width),
      sum_dtype_(sum_dtype),
      has_compact_rows_(width == 1 || std::abs(data.byte_strides().back()) <= 16),
      row_stride_(data_.row_stride(width)) {
  std::optional<RowKernels> kernels;
  if (row_stride_ && (data.dtype() == sum_dtype || width >= kMinWidthConvertedInKernel)) {
    kernels = find_row_kernels(data.dtype(), sum_dtype);
  }
  if (!kernels) row_stride_.reset();
  kernels_ = kernels ? *kernels : *find_row_kernels(sum_dtype, sum_dtype);
}

std::int64_t RowAdder::block_rows() const {
  if (row_stride_) return kBlockIds;
  return std::clamp<std::int64_t>(kStagingBytes / size_of(sum_dtype_) / width_, 1, kBlockIds);
}

const std::byte* RowAdder::address(std::int64_t row, std::int64_t column) const {
  return static_cast<const std::byte*>(data_.data()) +
         (row * *row_stride_ + column) * size_of(data_.dtype());
}

void RowAdder::scatter(Range block, const Entries& entries, std::byte* table,
                       std::int64_t table_width) const {
  if (entries.count == 0) return;
  if (!row_stride_) return scatter_staged(block, entries, table, table_width);
  const Range elements{block.first * width_, block.size * width_};
  // The padding is filled from the start of the next row, where there is one.
  const bool fills_padding =
      data_.is_dense() && elements.end() + (table_width - width_) <= data_.size();
  kernels_.scatter({address(block.first, 0), *row_stride_, table, table_width,
                    fills_padding ? table_width : width_},
                   entries, Lookahead(data_, elements, entries.count));
}

void RowAdder::scatter_words(Range block, IdReader& reader, Range window, std::byte* table) const {
  Staging staging;
  const void* values = data_.view(block, sum_dtype_, staging.bytes);
  const Entries entries = reader.select_with_values(block, window, values);
  kernels_.scatter({values, 1, table, 1, 1}, entries, Lookahead(data_, block, entries.count));
}

void RowAdder::scatter_staged(Range block, const Entries& entries, std::byte* table,
                              std::int64_t table_width) const {
  const std::int64_t sum_bytes = size_of(sum_dtype_);
  const Range elements{block.first * width_, block.size * width_};
  if (block.size == 1) {  // A single row may be longer than the buffer.
    return add_staged(elements, table + entries.slots[0] * table_width * sum_bytes);
  }
  Staging staging;
  data_.read(elements, sum_dtype_, staging.bytes);
  std::memset(staging.bytes + elements.size * sum_bytes, 0, core::kCacheLineBytes);
  kernels_.scatter({staging.bytes, width_, table, table_width, table_width}, entries,
                   Lookahead(data_, elements, entries.count));
}

void RowAdder::add_staged(Range elements, std::byte* sums) const {
  static constexpr std::uint32_t kFirstSlot = 0;
  const std::int64_t sum_bytes = size_of(sum_dtype_);
  Staging staging;
  for (const Range piece : core::Chunks(elements, kStagingBytes / sum_bytes)) {
    kernels_.scatter({data_.view(piece, sum_dtype_, staging.bytes), 0,
                      sums + (piece.first - elements.first) * sum_bytes, piece.size, piece.size},
                     {&kFirstSlot, nullptr, 1, 1, {}}, {});
  }
}

void RowAdder::gather(const Groups& groups, Range range, Range columns, std::byte* table) const {
  if (groups.starts[range.first] == groups.starts[range.end()]) return;
  if (row_stride_) {
    return kernels_.gather(
        {address(0, columns.first), *row_stride_, table, columns.size, columns.size}, groups,
        range);
  }
  const std::int64_t rows = groups.starts[groups.count];
  for (std::int64_t group = range.first; group < range.end(); ++group) {
    for (std::int64_t i = groups.starts[group]; i < groups.starts[group + 1]; ++i) {
      data_.prefetch(columns.shifted(groups.order[std::min(i + 2, rows - 1)] * width_));
      add_staged(columns.shifted(groups.order[i] * width_), table);
    }
    table += columns.size * size_of(sum_dtype_);
  }
}

}  // namespace segbin::cpu
