#include "cpu/tables/slot_outputs.h"

#include <algorithm>
#include <cstring>
#include <functional>
#include <variant>

#include "core/convert.h"

#include "cpu/rows/copies.h"

namespace segbin::cpu {
namespace {

using core::Range;
using reducers::kCount;
using reducers::kFinished;

constexpr std::int64_t kCapacity = kBufferBytes / sizeof(double);

template <typename Count, typename Body>
void for_each_zero(const Table& table, std::int64_t slots, int field, const Body& body) {
  for (std::int64_t slot = 0; slot < slots; ++slot) {
    const Count* const counts = table.cells<Count>(slot, field);
    for (std::int64_t column = 0; column < table.columns; ++column) {
      if (counts[column] == 0) body(Range{slot * table.columns + column, 1});
    }
  }
}

}  // namespace

SlotOutputs::SlotOutputs(reducers::Reducer reducer, const reducers::Outputs& outputs,
                         std::int64_t width, bool resumes)
    : reducer_(reducer),
      fields_(reducer.fields()),
      kernels_(reducer_kernels(reducer)),
      resumes_(resumes),
      width_(width) {
  for (Output output : outputs) {
    if (reducer.has_gaps && output.part == kCount) output.part = fields_.count - 1;
    needs_counts_ |= !reducer.has_gaps && (output.part < 0 || output.fill.has_value());
    outputs_.push_back(output);
  }
}

DType SlotOutputs::dtype_of_part(reducers::Part part) const {
  if (part == kCount) return DType::kInt64;
  if (part != kFinished) return fields_.dtypes[part];
  return core::is_integer(reducer_.working) ? DType::kFloat64 : reducer_.working;
}

bool SlotOutputs::is_table() const {
  const MutableTensorView& first = *outputs_[0].view;
  return fields_.count == 1 && outputs_.size() == 1 && !needs_counts_ && !outputs_[0].fill &&
         first.dtype() == fields_.dtypes[0] && first.is_dense();
}

std::byte* SlotOutputs::table_data() const {
  return static_cast<std::byte*>(outputs_[0].view->data());
}

std::optional<Table> SlotOutputs::cached_table(Range slots, Range columns) const {
  if (!is_table() || core::MutableElements(*outputs_[0].view).prefers_streaming())
    return std::nullopt;
  const Table whole{table_data(), width_ * field_bytes(), columns.size * field_bytes(), width_};
  return whole.from_slot(slots.first).only(columns, field_bytes());
}

bool SlotOutputs::is_packed(const Table& table) const {
  return table.slot_stride == table.columns * field_bytes();
}

void SlotOutputs::clear(std::int64_t slots, const Table& table) const {
  if (reducer_.is_sum() && table.slot_stride == table.field_stride) {
    std::memset(table.data, 0, slots * table.slot_stride);  // The padding too.
  } else {
    kernels_.init(table, slots);
  }
  if (table.counts == nullptr) return;
  if (table.plain_counts() != nullptr)
    return static_cast<void>(std::fill_n(table.plain_counts(), slots, 0));
  for (std::int64_t slot = 0; slot < slots; ++slot) table.count(slot) = 0;
}

void SlotOutputs::start(Range slots, Range columns, const Table& table) const {
  if (!resumes_ || !is_packed(table) || adds_counts()) clear(slots.size, table);
  if (!resumes_) return;
  if (is_table() && table.data == table_data() + slots.first * table.slot_stride) return;
  for (const Output& output : outputs_) load(output, slots, columns, table);
}

void SlotOutputs::load(const Output& output, Range slots, Range columns, const Table& table) const {
  const DType dtype = dtype_of_part(output.part);
  const MutableRows array(*output.view, width_);
  if (output.part == kCount && adds_counts()) return;
  std::byte* const origin =
      output.part == kCount ? table.counts : table.cells<std::byte>(0, output.part);
  const std::int64_t stride = output.part == kCount ? table.count_stride : table.slot_stride;
  if (stride == columns.size * size_of(dtype))
    return array.read(RowList::of(slots), columns, dtype, origin);
  Buffer buffer;
  for_each_piece(slots.size, columns.size, kCapacity, kCapacity, [&](Range some, Range part) {
    array.read(RowList::of(some.shifted(slots.first)), part.shifted(columns.first), dtype,
               buffer.bytes);
    copy_rows<true>(origin + part.first * size_of(dtype), stride, RowList::of(some), buffer.bytes,
                    part.size * size_of(dtype));
  });
}

void SlotOutputs::merge(const Table& table, const Table& later, std::int64_t slots) const {
  kernels_.merge(table, later, slots);
  if (table.counts == nullptr) return;
  if (std::int64_t* const counts = table.plain_counts()) {
    std::transform(counts, counts + slots, later.plain_counts(), counts, std::plus<>());
    return;
  }
  for (std::int64_t slot = 0; slot < slots; ++slot) table.count(slot) += later.count(slot);
}

template <typename Body>
void SlotOutputs::for_each_empty(const Table& table, std::int64_t slots, const Body& body) const {
  if (!reducer_.has_gaps) {
    for (std::int64_t slot = 0; slot < slots; ++slot) {
      if (table.count(slot) == 0) body(Range{slot * table.columns, table.columns});
    }
  } else if (field_bytes() == 4) {
    for_each_zero<std::int32_t>(table, slots, fields_.count - 1, body);
  } else {
    for_each_zero<std::int64_t>(table, slots, fields_.count - 1, body);
  }
}

const void* SlotOutputs::pack(const Output& output, std::int64_t slots, const Table& table,
                              Buffer& buffer) const {
  const reducers::Part part = output.part;
  if (part == kFinished) {
    reducers::Reducer finisher = reducer_;
    finisher.reduce = output.finished_as.value_or(reducer_.reduce);
    reducer_kernels(finisher).finish(table, slots, output.ddof, buffer.bytes);
  } else if (part == kCount) {
    if (table.columns == 1 && table.plain_counts() != nullptr) return table.counts;
    auto* counts = reinterpret_cast<std::int64_t*>(buffer.bytes);
    for (std::int64_t slot = 0; slot < slots; ++slot) {
      counts = std::fill_n(counts, table.columns, table.count(slot));
    }
  } else if (slots == 1 || is_packed(table)) {
    return table.cells<std::byte>(0, part);
  } else {
    copy_rows<false>(table.cells<std::byte>(0, part), table.slot_stride, RowList::of({0, slots}),
                     buffer.bytes, table.columns * field_bytes());
  }
  return buffer.bytes;
}

void SlotOutputs::store(const Output& output, Range slots, Range columns,
                        const Table& table) const {
  const DType dtype = dtype_of_part(output.part);
  const MutableRows array(*output.view, width_);
  if (output.part >= 0 && !output.fill && is_packed(table)) {
    return array.write(RowList::of(slots), columns, dtype, table.cells<std::byte>(0, output.part));
  }
  for_each_piece(slots.size, columns.size, kCapacity, kCapacity, [&](Range some, Range part) {
    const Table cells = table.from_slot(some.first).only(part, field_bytes());
    const RowList rows = RowList::of(some.shifted(slots.first));
    Buffer buffer;
    const void* const values = pack(output, some.size, cells, buffer);
    if (output.part == kCount && adds_counts()) {
      std::int64_t totals[kCapacity];
      array.read(rows, part.shifted(columns.first), dtype, totals);
      std::transform(totals, totals + some.size * part.size,
                     static_cast<const std::int64_t*>(values), totals,
                     [](std::uint64_t before, std::uint64_t added) { return before + added; });
      return array.write(rows, part.shifted(columns.first), dtype, totals);
    }
    bool fills = false;
    if (output.fill) for_each_empty(cells, some.size, [&](Range /*empty*/) { fills = true; });
    if (!fills) return array.write(rows, part.shifted(columns.first), dtype, values);
    // Only the output's own dtype is sure to hold the fill.
    const DType own = array.dtype();
    Buffer filled;
    core::convert(dtype, values, own, filled.bytes, some.size * part.size);
    core::visit_size(own, [&]<typename Word>(std::type_identity<Word> /*type*/) {
      Word word;
      std::visit(
          [&](auto fill) { core::convert(dtype_of<decltype(fill)>(), &fill, own, &word, 1); },
          *output.fill);
      for_each_empty(cells, some.size, [&](Range empty) {
        std::fill_n(reinterpret_cast<Word*>(filled.bytes) + empty.first, empty.size, word);
      });
    });
    array.write(rows, part.shifted(columns.first), own, filled.bytes);
  });
}

void SlotOutputs::store(Range slots, Range columns, const Table& table) const {
  for (const Output& output : outputs_) store(output, slots, columns, table);
}

}  // namespace segbin::cpu
