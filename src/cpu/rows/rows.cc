#include "cpu/rows/rows.h"

#include <cstdlib>

#include "core/convert.h"
#include "cpu/rows/copies.h"

namespace segbin::cpu {

using core::Range;

namespace {

/// How many of the rows from `list[i]` on lie in the same stretch of `run` rows as that one.
std::int64_t count_in_run(RowList list, std::int64_t i, std::int64_t run) {
  const std::int64_t start = list[i] - list[i] % run;
  if (list.numbers == nullptr) return std::min(list.count - i, start + run - list[i]);
  std::int64_t end = i + 1;
  while (end < list.count && list[end] >= start && list[end] < start + run) ++end;
  return end - i;
}

}  // namespace

Rows::Rows(const TensorView& tensor, std::int64_t width) : elements_(tensor), width_(width) {
  const auto push = [](Axes& to, std::int64_t size, std::int64_t stride) {
    to.axes[to.rank++] = {size, stride};
  };
  const std::int64_t bytes = size_of(dtype());
  std::int64_t left = tensor.size() > 0 ? width : 1;
  for (const auto [size, stride] : elements_.axes()) {
    const std::int64_t columns = std::min(size, left);
    if (columns > 1) push(column_axes_, columns, stride);
    if (size > left) push(row_axes_, size / left, stride * left);
    left = size >= left ? 1 : left / std::max<std::int64_t>(size, 1);
  }
  if (column_axes_.rank == 0) push(column_axes_, width, bytes);
  if (row_axes_.rank == 0) push(row_axes_, 1, 0);
}

std::int64_t Rows::Axes::offset(std::int64_t index) const {
  std::int64_t offset = 0;
  for (int axis = 0; axis + 1 < rank; ++axis) {
    offset += index % axes[axis].size * axes[axis].stride;
    index /= axes[axis].size;
  }
  return offset + index * axes[rank - 1].stride;
}

Panels Rows::panels() const {
  const std::int64_t between_rows = std::abs(row_axes_.axes[0].stride);
  if (is_dense() || between_rows == 0 || width_ == 1) return {width_, width_};
  std::int64_t near = 1;  // How many columns lie between one row and the next in memory.
  for (const auto [size, stride] : std::span(column_axes_.axes).first(column_axes_.rank)) {
    if (std::abs(stride) >= between_rows) break;
    near *= size;
  }
  if (near > 1) return {width_, near};
  return {width_, std::min(width_, kTransposedColumns), true};
}

bool Rows::is_plain(Range columns) const {
  if (is_dense()) return true;
  if (!elements_.is_plain() || row_axes_.rank > 1) return false;
  const auto [run, stride] = column_axes_.axes[0];
  return columns.size == 1 ||
         (stride == size_of(dtype()) && columns.first % run + columns.size <= run);
}

PlainRows Rows::in_place(RowList list, Range columns) const {
  const std::int64_t stride = is_dense() ? width_ : row_axes_.axes[0].stride / size_of(dtype());
  return {data() + column_axes_.offset(columns.first), stride, list};
}

core::Lookahead Rows::lookahead(Range rows, Range columns, std::int64_t steps) const {
  if (is_dense()) return {elements_, {rows.first * width_, rows.size * width_}, steps};
  const std::int64_t stride = row_axes_.axes[0].stride;
  if (!is_plain(columns) || stride != columns.size * size_of(dtype())) return {};
  return {data() + column_axes_.offset(columns.first) + rows.end() * stride, rows.size * stride,
          steps};
}

template <bool kToTensor>
void Rows::copy_apart(RowList list, Range columns, std::byte* packed) const {
  const std::int64_t bytes = size_of(dtype());
  const auto [run, stride] = row_axes_.axes[0];
  const bool transposes = !kToTensor && list.numbers == nullptr && stride == bytes && bytes >= 4 &&
                          elements_.is_plain();
  for (const Range some : core::Chunks(columns, kTransposedColumns)) {
    std::int64_t offsets[kTransposedColumns];
    for (std::int64_t i = 0; i < some.size; ++i) offsets[i] = column_axes_.offset(some.first + i);
    ApartColumns block{.offsets = {offsets, static_cast<std::size_t>(some.size)},
                       .packed = packed + (some.first - columns.first) * bytes,
                       .packed_stride = columns.size * bytes,
                       .bytes = bytes,
                       .is_swapped = elements_.is_swapped()};
    if (row_axes_.rank == 1 && !transposes) {
      copy_columns<kToTensor>(block, data(), stride, list);
      continue;
    }
    // Only within a run of the innermost axis are the rows at a constant distance.
    for (std::int64_t i = 0, count = 0; i < list.count; i += count) {
      count = count_in_run(list, i, run);
      std::byte* const first = data() + row_axes_.offset(list[i]);
      if (transposes) {
        // The next block is further down this panel, or else at the top of the next.
        const bool is_last = row_axes_.rank == 1 && list[i] + 2 * count > run;
        const std::int64_t across = column_axes_.axes[0].stride * kTransposedColumns;
        transpose(block, first, count, count * bytes + (is_last ? across - run * bytes : 0));
      } else {
        RowList from_first = list.slice({i, count});
        from_first.first -= list[i];
        copy_columns<kToTensor>(block, first, stride, from_first);
      }
      block.packed += count * block.packed_stride;
    }
  }
}

template <bool kToTensor>
void Rows::copy(RowList list, Range columns, std::byte* packed) const {
  const std::int64_t bytes = size_of(dtype());
  if (is_plain(columns)) {
    return copy_rows<kToTensor>(data() + column_axes_.offset(columns.first),
                                row_axes_.axes[0].stride, list, packed, columns.size * bytes);
  }
  // `Elements` is quick where it can go along long runs of the innermost axis.
  const bool is_flat = list.numbers == nullptr && width_ == 1;
  const auto [run, stride] = column_axes_.axes[0];
  if (!is_flat && (std::min(run, columns.size) < kTransposedColumns || panels().is_transposed)) {
    return copy_apart<kToTensor>(list, columns, packed);
  }
  for (std::int64_t i = 0; i < (is_flat ? 1 : list.count); ++i, packed += columns.size * bytes) {
    const Range range{list[i] * width_ + columns.first, is_flat ? list.count : columns.size};
    if constexpr (kToTensor) {
      elements_.write(range, dtype(), packed);
    } else {
      elements_.read(range, dtype(), packed);
    }
  }
}

template <bool kToTensor>
void Rows::transfer(RowList list, Range columns, DType dtype, std::byte* packed) const {
  if (list.count == 0) return;
  if (is_dense() && (list.count == 1 || (list.numbers == nullptr && columns.size == width_))) {
    const Range range{list[0] * width_ + columns.first, list.count * columns.size};
    return kToTensor ? elements_.write(range, dtype, packed) : elements_.read(range, dtype, packed);
  }
  if (dtype == this->dtype()) return copy<kToTensor>(list, columns, packed);
  Buffer own;
  const std::int64_t capacity = kBufferBytes / size_of(this->dtype());
  for_each_piece(list.count, columns.size, capacity, list.count, [&](Range rows, Range part) {
    std::byte* const values = packed + (rows.first * columns.size + part.first) * size_of(dtype);
    const std::int64_t size = rows.size * part.size;
    if (kToTensor) core::convert(dtype, values, this->dtype(), own.bytes, size);
    copy<kToTensor>(list.slice(rows), part.shifted(columns.first), own.bytes);
    if (!kToTensor) core::convert(this->dtype(), own.bytes, dtype, values, size);
  });
}

void Rows::read(RowList list, Range columns, DType dtype, void* buffer) const {
  transfer<false>(list, columns, dtype, static_cast<std::byte*>(buffer));
}

PlainRows Rows::view(RowList list, Range columns, DType dtype, void* buffer) const {
  if (dtype == this->dtype() && is_plain(columns)) return in_place(list, columns);
  read(list, columns, dtype, buffer);
  return PlainRows::packed(buffer, list.count, columns.size);
}

const void* Rows::view_column(Range rows, std::int64_t column, DType dtype, void* buffer) const {
  if (width_ == 1) return elements_.view(rows, dtype, buffer);
  const std::int64_t bytes = size_of(this->dtype());
  if (!is_plain({column, 1}) || row_axes_.axes[0].stride != bytes) {
    read(RowList::of(rows), {column, 1}, dtype, buffer);
    return buffer;
  }
  const std::byte* const first = data() + column_axes_.offset(column) + rows.first * bytes;
  if (dtype == this->dtype()) return first;
  core::convert(this->dtype(), first, dtype, buffer, rows.size);
  return buffer;
}

void MutableRows::write(RowList list, Range columns, DType dtype, const void* buffer) const {
  transfer<true>(list, columns, dtype, static_cast<std::byte*>(const_cast<void*>(buffer)));
}

void clear(const MutableTensorView& tensor, core::Threads threads) {
  static constexpr Buffer kZeros{};
  constexpr double kNanosecondsPerByte = 0.1;
  const core::MutableElements elements(tensor);
  const std::int64_t bytes = size_of(tensor.dtype());
  threads = threads.for_work(tensor.size() * bytes * kNanosecondsPerByte);
  core::parallel_runs(threads, tensor.size(), [&](Range run, int /*worker*/) {
    for (const Range piece : core::Chunks(run, kBufferBytes / bytes)) {
      elements.write(piece, tensor.dtype(), kZeros.bytes);
    }
  });
}

}  // namespace segbin::cpu
