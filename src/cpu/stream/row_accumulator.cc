#include "cpu/stream/row_accumulator.h"

#include <algorithm>
#include <bit>

namespace segbin::cpu::stream {

using core::Range;

namespace {

std::int64_t padded_bytes(std::int64_t row_bytes) {
  constexpr std::int64_t kVectorBytes = 32;
  // The tail of a longer row is a small share of its time.
  constexpr std::int64_t kLongRowBytes = 512;
  if (row_bytes >= kLongRowBytes) return row_bytes;
  if (row_bytes > kVectorBytes) return core::round_up(row_bytes, kVectorBytes);
  return static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(row_bytes)));
}

Panels panels_for(const Rows& data, const Keys& keys) {
  Panels panels = data.panels();
  if (!panels.is_transposed) return panels;
  // Fewer than four columns would not fill a vector, so each is read as a plain array, in a panel
  // of its own.
  if (panels.all_columns < 4) return {panels.all_columns, 1};
  // With few rows and slots, most of a panel's time would go to starting and storing it.
  const std::int64_t length = std::max(keys.rows(), keys.slots());
  while (panels.width * std::max<std::int64_t>(length, 8) <= 1024 &&
         panels.width * 16 <= panels.all_columns) {
    panels.width *= 2;
  }
  return panels;
}

}  // namespace

RowAccumulator::RowAccumulator(const PreparedProblem& reduction, std::optional<std::int64_t> parts)
    : keys_(reduction.problem.keys),
      adder_(reduction.adder),
      outputs_(reduction.outputs),
      panels_(panels_for(adder_.data(), keys_)),
      first_position_(reduction.problem.first_position),
      field_stride_(panels_.width * outputs_.field_bytes()) {
  const auto& [problem, adder, outputs] = reduction;
  // Fields are padded so that a row is added in whole vectors. The padding must be removed from
  // each slot at the end, so this pays only with several rows a slot.
  if (keys_.length / 8 >= keys_.bins) {
    field_stride_ = padded_bytes(field_stride_);
  }
  const bool is_result = outputs.is_table() && panels_.count() == 1 &&
                         field_stride_ == panels_.width * outputs.field_bytes();
  std::int64_t slot_bytes = field_stride_ * outputs.field_count();
  count_offset_ = core::round_up(slot_bytes, sizeof(std::int64_t));
  if (outputs.needs_counts()) slot_bytes = count_offset_ + sizeof(std::int64_t);
  const bool keeps_positions = problem.reducer.traits().keeps_positions;
  traits_ = {.slot_bytes = slot_bytes,
             .row_bytes = panels_.width * size_of(adder.data().dtype()),
             .nanoseconds_per_key =
                 0.55 + (adder.is_sum() ? 0.02 : 0.05) * static_cast<double>(slot_bytes),
             .block_keys = std::min(adder.block_rows(panels_.columns(0)),
                                    adder.block_rows(panels_.columns(panels_.count() - 1))),
             .parts = parts,
             .works_in_place = is_result,
             .resumes = outputs.resumes(),
             .mixes_batches = !keeps_positions};
  traits_.takes_plain_ids =
      adder.takes_plain_ids(panels_.width, slot_bytes, outputs.needs_counts());
}

void RowAccumulator::share_slots(std::int64_t offset, std::int64_t slot_bytes) {
  offset_ = offset;
  traits_.slot_bytes = slot_bytes;
}

Table RowAccumulator::table_at(const std::byte* data, std::int64_t columns) const {
  auto* const slots = const_cast<std::byte*>(data) + offset_;
  return {.data = slots,
          .slot_stride = traits_.slot_bytes,
          .field_stride = field_stride_,
          .columns = columns,
          .counts = outputs_.needs_counts() ? slots + count_offset_ : nullptr,
          .count_stride = traits_.slot_bytes};
}

template <typename Body>
void RowAccumulator::for_each_panel(Range slots, const std::byte* table, const Body& body) const {
  const std::int64_t per_panel = keys_.slots();
  for (std::int64_t done = 0; done < slots.size;) {
    const std::int64_t first = (slots.first + done) % per_panel;
    const Range some{first, std::min(per_panel - first, slots.size - done)};
    const Range columns = panels_.columns((slots.first + done) / per_panel);
    body(some, columns, table_at(table + done * traits_.slot_bytes, columns.size));
    done += some.size;
  }
}

void RowAccumulator::start(Range slots, bool is_first_part, std::byte* table) const {
  const std::int64_t all_columns = field_stride_ / outputs_.field_bytes();
  if (!is_first_part || !outputs_.resumes()) {
    return outputs_.clear(slots.size, table_at(table, all_columns));
  }
  for_each_panel(slots, table, [&](Range some, Range columns, const Table& cells) {
    // The padding, and the columns that a narrower last panel does not use, are updated and merged
    // too, so they must be initialised.
    Table padded = cells;
    padded.columns = all_columns;
    if (columns.size < all_columns) outputs_.clear(some.size, padded);
    outputs_.start(some, columns, cells);
  });
}

RowAccumulator::Source RowAccumulator::source_of(Range block) const {
  const std::int64_t panel = block.first < keys_.rows() ? 0 : block.first / keys_.rows();
  const std::int64_t first = block.first - panel * keys_.rows();
  return {{first, block.size},
          panels_.columns(panel),
          first_position_ + (keys_.batches > 1 ? first % keys_.length : first)};
}

void RowAccumulator::add(Range block, const Entries& entries, std::byte* table) const {
  const auto [rows, columns, position] = source_of(block);
  entries.fetch_slots(table, traits_.slot_bytes);
  adder_.add({.rows = {nullptr, block.size, keys_.rows() - rows.first, rows.first},
              .among = entries.positions,
              .count = entries.count,
              .slots = entries.slots,
              .positions = {entries.positions, entries.count, entries.count, position},
              .has_long_runs = entries.has_long_runs(),
              .next_keys = entries.next_keys},
             columns, table_at(table, columns.size));
}

std::int64_t RowAccumulator::add_plain(Range block, const PlainIds& ids, std::byte* table) const {
  const auto [rows, columns, position] = source_of(block);
  return adder_.add_plain(rows, columns, ids, position, table_at(table, columns.size));
}

void RowAccumulator::read_and_add(Range rows, KeyReader& reader, Range window, std::byte* table,
                                  std::byte* hot_table) const {
  if (traits_.slot_bytes != 4 || panels_.count() > 1) {
    return Accumulator::read_and_add(rows, reader, window, table, hot_table);
  }
  // Values of four bytes are selected along with their keys, which saves a look-up for each.
  const auto select_and_add = [&](Range block) {
    Buffer buffer;
    const void* values = adder_.data().view_column(block, 0, adder_.working(), buffer.bytes);
    const Entries entries = reader.select_with_values(block, window, values);
    adder_.add(Addends{PlainRows::packed(values, entries.count, 1),
                       entries.slots,
                       {},
                       entries.has_long_runs(),
                       entries.next_keys,
                       adder_.data().lookahead(block, {0, 1}, entries.count)},
               table_at(table, 1));
    return entries;
  };
  const auto add_ids = [&](Range block, const PlainIds& ids) {
    return add_plain(block, ids, table);
  };
  feed(rows, reader, window, add_ids, select_and_add);
}

void RowAccumulator::merge(const std::byte* later, std::int64_t count, std::byte* table) const {
  outputs_.merge(table_at(table, panels_.width), table_at(later, panels_.width), count);
}

void RowAccumulator::store(Range slots, const std::byte* table) const {
  for_each_panel(slots, table, [&](Range some, Range columns, const Table& cells) {
    outputs_.store(some, columns, cells);
  });
}

}  // namespace segbin::cpu::stream
