#include "cpu/tables/row_adder.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "core/convert.h"
#include "cpu/keys/count_slots.h"

namespace segbin::cpu {
namespace {

using core::Range;

// Narrower rows would fill only part of a vector, so they are quicker converted in bulk.
constexpr std::int64_t kMinColumnsConvertedInKernel = 9;

/// Whether the reducer's own kernel has a loop for just this width, which also counts the rows.
bool is_narrow(std::int64_t columns) { return columns <= 4 || columns == 8; }

}  // namespace

RowAdder::RowAdder(const TensorView& data, std::int64_t width, reducers::Reducer reducer,
                   const reducers::Gaps& gaps)
    : data_(data, width),
      masks_(gaps, width),
      skips_nan_(gaps.skips_nan),
      working_(reducer.working),
      reads_rows_(reducer.fields().count > 0),
      kernels_(reducer_kernels(reducer)),
      column_kernels_(column_kernels(reducer)) {
  if (reducer.has_gaps && !skips_nan_) {  // The two kernels below treat every NaN as a gap.
    kernels_.add_floats = nullptr;
    column_kernels_.add_plain = nullptr;
  }
  if (!reducer.is_sum()) return;
  sums_ = find_sum_kernels(working_, working_);
  if (data.dtype() != working_) converting_sums_ = find_sum_kernels(data.dtype(), working_);
}

const SumKernels* RowAdder::converting_sums(Range columns) const {
  return converting_sums_ && columns.size >= kMinColumnsConvertedInKernel ? &*converting_sums_
                                                                          : nullptr;
}

bool RowAdder::reads_floats(Range columns) const {
  return data_.dtype() == DType::kFloat32 && kernels_.add_floats != nullptr &&
         columns.size >= kMinColumnsConvertedInKernel;
}

bool RowAdder::is_in_place(Range columns) const {
  return (data_.dtype() == working_ || converting_sums(columns) != nullptr ||
          reads_floats(columns)) &&
         data_.is_plain(columns) && !masks_.any();
}

std::int64_t RowAdder::block_rows(Range columns) const {
  if (!reads_rows_ || is_in_place(columns)) return kBlockKeys;
  return std::clamp<std::int64_t>(kBufferBytes / size_of(working_) / columns.size, 1, kBlockKeys);
}

void RowAdder::add_with(const SumKernels* sums, const Addends& addends, const Table& table,
                        bool may_pad) const {
  Table padded = table;
  if (may_pad) padded.columns = table.field_stride / size_of(working_);
  const bool is_one_vector = table.slot_stride == padded.columns * size_of(working_) &&
                             (padded.columns & (padded.columns - 1)) == 0;
  if (sums == nullptr ||
      (is_narrow(padded.columns) && (!is_one_vector || table.counts != nullptr))) {
    const auto for_column = addends.has_long_runs ? column_kernels_.add_runs : column_kernels_.add;
    const bool is_column = padded.columns == 1 && for_column != nullptr;
    return (is_column ? for_column : kernels_.add)(addends, padded);
  }
  sums->add(addends, padded);
  if (table.counts == nullptr) return;
  for (std::int64_t i = 0; i < addends.rows.list.count; ++i) ++table.count(addends.slots[i]);
}

void RowAdder::add_masked(Addends addends, RowList rows, Range columns, const Table& table) const {
  std::uint8_t bytes[Masks::kCapacity];
  masks_.read(rows, columns, bytes);
  Buffer words;
  core::convert(DType::kUInt8, bytes, working_ == DType::kUInt64 ? DType::kInt64 : working_,
                words.bytes, rows.count * columns.size);
  const PlainRows kept{words.bytes, addends.rows.stride, addends.rows.list};
  addends.kept = &kept;
  add_with(nullptr, addends, table, false);
}

void RowAdder::add(const Addends& addends, const Table& table) const {
  add_with(sums_ ? &*sums_ : nullptr, addends, table, false);
}

void RowAdder::add(const RowChoice& choice, Range columns, const Table& table) const {
  if (choice.count == 0) return;
  if (!reads_rows_) {
    // Without fields, the counts are a plain array.
    if (table.counts != nullptr) {
      count_slots({choice.slots, nullptr, choice.count, 0, choice.next_keys}, table.plain_counts());
    }
    return;
  }
  const SumKernels* const sums = sums_ ? &*sums_ : nullptr;
  const std::int64_t cell_bytes = size_of(working_);
  const bool is_consecutive = choice.rows.numbers == nullptr;
  const auto addends = [&](PlainRows rows) {
    if (choice.among != nullptr)
      rows.list = {choice.among, choice.count, choice.count, rows.list.first};
    const Range block{choice.rows.first, choice.rows.count};
    return Addends{rows,
                   choice.slots,
                   choice.positions,
                   choice.has_long_runs,
                   choice.next_keys,
                   is_consecutive ? data_.lookahead(block, columns, choice.count) : Lookahead(),
                   nullptr,
                   skips_nan_};
  };
  const std::int64_t padding = table.field_stride / cell_bytes - columns.size;

  if (is_in_place(columns)) {
    const PlainRows rows = data_.in_place(choice.rows, columns);
    if (reads_floats(columns)) return kernels_.add_floats(addends(rows), table);
    // A padded row is read past its end, into the next row, so there must be a next row.
    const bool may_pad = is_consecutive && choice.rows.known > choice.rows.count &&
                         rows.stride == columns.size && padding <= columns.size;
    return add_with(data_.dtype() == working_ ? sums : converting_sums(columns), addends(rows),
                    table, may_pad);
  }
  if (choice.among != nullptr && choice.count < choice.rows.count / 2 && data_.is_plain(columns)) {
    // So few rows are wanted that picking them is quicker than converting all.
    RowChoice picked = choice;
    picked.rows = {choice.among, choice.count, choice.count, choice.rows.first};
    picked.among = nullptr;
    return add(picked, columns, table);
  }
  Buffer buffer;
  // A single row may be longer than the buffer.
  for (const Range part : core::Chunks({0, columns.size}, kBufferBytes / cell_bytes)) {
    data_.read(choice.rows, part.shifted(columns.first), working_, buffer.bytes);
    std::memset(buffer.bytes + choice.rows.count * part.size * cell_bytes, 0,
                core::kCacheLineBytes);
    const Table cells = (part.first == 0 ? table : table.without_counts()).only(part, cell_bytes);
    const Addends read = addends(PlainRows::packed(buffer.bytes, choice.rows.count, part.size));
    if (masks_.any()) {
      add_masked(read, choice.rows, part.shifted(columns.first), cells);
    } else {
      add_with(sums, read, cells,
               part.size == columns.size && padding * cell_bytes <= core::kCacheLineBytes);
    }
  }
}

bool RowAdder::takes_plain_ids(std::int64_t columns, std::int64_t slot_bytes,
                               bool has_counts) const {
  if (columns == 1) return !reads_rows_ || (column_kernels_.add_plain != nullptr && !masks_.any());
  return sums_ && !has_counts && data_.is_dense() &&
         (data_.dtype() == working_ || converting_sums_) && slot_bytes <= kMaxPlainSlotBytes &&
         std::has_single_bit(std::uint64_t(slot_bytes));
}

std::int64_t RowAdder::add_plain(Range rows, Range columns, const PlainIds& ids,
                                 std::int64_t first_position, const Table& table) const {
  if (columns.size > 1) {
    // A padded row is read past its end, into the next row, so there must be a next row.
    if (ids.known == ids.count && table.field_stride > columns.size * size_of(working_)) return 0;
    const std::byte* const first =
        data_.data() + rows.first * columns.size * size_of(data_.dtype());
    return (converting_sums_ ? converting_sums_ : sums_)
        ->add_plain(ids, first, columns.size, table);
  }
  if (!reads_rows_) {
    std::int64_t* const counts = table.plain_counts();
    return for_each_inside(ids, {counts, sizeof *counts},
                           [counts](std::uint64_t slot, auto...) { ++counts[slot]; });
  }
  Buffer buffer;
  const auto values_as = [&](DType dtype) {
    return data_.view_column(rows, columns.first, dtype, buffer.bytes);
  };
  if (!sums_ || table.counts != nullptr) {
    return column_kernels_.add_plain(ids, values_as(working_), first_position, table);
  }
  // 16-bit floats are quicker converted in bulk than one by one.
  if (converting_sums_ && size_of(data_.dtype()) > 2) {
    return converting_sums_->add_plain(ids, values_as(data_.dtype()), 1, table);
  }
  return sums_->add_plain(ids, values_as(working_), 1, table);
}

bool RowAdder::add_groups(const GroupedRows& grouped, Range columns, const Table& table) const {
  if (!sums_ || grouped.groups.order == nullptr || !data_.is_plain(columns)) return false;
  const SumKernels* const sums = data_.dtype() == working_ ? &*sums_
                                 : converting_sums_        ? &*converting_sums_
                                                           : nullptr;
  if (sums == nullptr) return false;
  const PlainRows rows = data_.in_place({}, columns);
  if (sums->add_short_groups(rows, grouped, table)) return true;
  if (grouped.weights != nullptr || !is_in_place(columns)) return false;
  sums->add_groups(rows, grouped, table);
  return true;
}

}  // namespace segbin::cpu
