#include "cpu/tables/row_adder.h"

#include <algorithm>
#include <bit>
#include <cstring>

namespace segbin::cpu {
namespace {

using core::Range;

// Narrower rows would fill only part of a vector, so they are quicker converted in bulk.
constexpr std::int64_t kMinColumnsConvertedInKernel = 9;

/// Whether the reducer's own kernel has a loop for just this width, which also counts the rows.
bool is_narrow(std::int64_t columns) { return columns <= 4 || columns == 8; }

}  // namespace

RowAdder::RowAdder(const TensorView& data, std::int64_t width, reducers::Reducer reducer)
    : data_(data, width),
      working_(reducer.working),
      reads_rows_(reducer.fields().count > 0),
      kernels_(reducer_kernels(reducer)) {
  if (!reducer.traits().is_sum) return;
  sums_ = find_sum_kernels(working_, working_);
  if (data.dtype() != working_) converting_sums_ = find_sum_kernels(data.dtype(), working_);
}

const SumKernels* RowAdder::converting_sums(Range columns) const {
  return converting_sums_ && columns.size >= kMinColumnsConvertedInKernel ? &*converting_sums_
                                                                          : nullptr;
}

bool RowAdder::is_in_place(Range columns) const {
  return (data_.dtype() == working_ || converting_sums(columns) != nullptr) &&
         data_.is_plain(columns);
}

std::int64_t RowAdder::block_rows(Range columns) const {
  if (!reads_rows_ || is_in_place(columns)) return kBlockKeys;
  return std::clamp<std::int64_t>(kBufferBytes / size_of(working_) / columns.size, 1, kBlockKeys);
}

void RowAdder::add_with(const SumKernels* sums, const Addends& addends, const Table& table,
                        bool may_pad) const {
  if (sums == nullptr) return kernels_.add(addends, table);
  Table padded = table;
  if (may_pad) padded.columns = table.field_stride / size_of(working_);
  const bool is_one_vector = table.slot_stride == padded.columns * size_of(working_) &&
                             (padded.columns & (padded.columns - 1)) == 0;
  if (is_narrow(table.columns) && (!is_one_vector || table.counts != nullptr)) {
    return kernels_.add(addends, table);
  }
  sums->add(addends, padded);
  if (table.counts == nullptr) return;
  for (std::int64_t i = 0; i < addends.rows.list.count; ++i) ++table.count(addends.slots[i]);
}

void RowAdder::add(const Addends& addends, const Table& table) const {
  add_with(sums_ ? &*sums_ : nullptr, addends, table, false);
}

void RowAdder::add(const RowChoice& choice, Range columns, const Table& table) const {
  if (choice.count == 0) return;
  if (!reads_rows_) {
    for (std::int64_t i = 0; table.counts != nullptr && i < choice.count; ++i)
      ++table.count(choice.slots[i]);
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
                   is_consecutive ? data_.lookahead(block, columns, choice.count) : Lookahead()};
  };
  const std::int64_t padding = table.field_stride / cell_bytes - columns.size;

  if (is_in_place(columns)) {
    const PlainRows rows = data_.in_place(choice.rows, columns);
    // The padding is filled from the start of the next row, where there is one.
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
    add_with(sums, addends(PlainRows::packed(buffer.bytes, choice.rows.count, part.size)), cells,
             part.size == columns.size && padding * cell_bytes <= core::kCacheLineBytes);
  }
}

bool RowAdder::takes_plain_ids(std::int64_t slot_bytes, bool has_counts) const {
  if (!reads_rows_) return data_.width() == 1;
  if (!sums_ || has_counts) return false;
  return data_.width() == 1 ||
         (data_.is_dense() && (data_.dtype() == working_ || converting_sums_) &&
          slot_bytes <= kMaxPlainSlotBytes && std::has_single_bit(std::uint64_t(slot_bytes)));
}

std::int64_t RowAdder::add_plain(Range rows, const PlainIds& ids, const Table& table) const {
  if (!reads_rows_) {
    std::int64_t* const counts = table.plain_counts();
    return for_each_inside(ids, {counts, sizeof *counts},
                           [counts](std::uint64_t slot, auto...) { ++counts[slot]; });
  }
  const std::int64_t width = data_.width();
  // 16-bit floats are quicker converted in bulk than one by one.
  const bool converts = converting_sums_ && (width > 1 || size_of(data_.dtype()) > 2);
  const SumKernels& sums = converts ? *converting_sums_ : *sums_;
  if (width == 1) {
    Buffer buffer;
    const DType dtype = converts ? data_.dtype() : working_;
    return sums.add_plain(ids, data_.view_column(rows, dtype, buffer.bytes), 1, table);
  }
  // The padding is filled from the start of the next row, where there is one.
  if (ids.known == ids.count && table.slot_stride > width * size_of(working_)) return 0;
  return sums.add_plain(ids, data_.data() + rows.first * width * size_of(data_.dtype()), width, table);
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
