#include "cpu/exact/destination.h"

#include <cmath>
#include <variant>

namespace segbin::cpu::exact {
namespace {

using core::Range;
using reducers::RoundedSum;

constexpr std::int64_t kCapacity = kBufferBytes / sizeof(double);

void write_states(std::span<const MutableTensorView> partial, std::int64_t width, Range slots,
                  Range columns, const std::uint64_t* states) {
  const std::int64_t fields = std::ssize(partial);
  for (std::int64_t field = 0; field < fields; ++field) {
    std::uint64_t words[kBlockCells];
    for (std::int64_t i = 0; i < slots.size * columns.size; ++i)
      words[i] = states[i * fields + field];
    MutableRows(partial[field], width).write(RowList::of(slots), columns, DType::kInt64, words);
  }
}

/// Calls `body(cell, slot, column)`, with cells numbered from 0.
template <typename Body>
void for_each_cell(Range slots, Range columns, const Body& body) {
  for (std::int64_t slot = slots.first, cell = 0; slot < slots.end(); ++slot) {
    for (std::int64_t column = columns.first; column < columns.end(); ++column) {
      body(cell++, slot, column);
    }
  }
}

/// The fast path: returns the cell's sum plus `term` if that can be held exactly in two doubles, as
/// it usually can.
std::optional<RoundedSum> sum_of_few(const Cells& cells, std::int64_t slot, std::int64_t column,
                                     double term) {
  if (cells.sums == nullptr) return std::nullopt;
  std::uint64_t spilled = 0;
  for (int field = 0; field < (cells.has_states ? cells.format.count_field() : 0); ++field) {
    spilled |= cells.state(slot, column)[field];
  }
  const double* const halves = cells.sum(slot, column);
  RoundedSum sum =
      RoundedSum::of_pair(halves[0], cells.format.is_wide() ? halves[cells.columns] : 0);
  if (spilled != 0 || (term != 0 && sum.rest != 0)) return std::nullopt;
  if (term != 0) sum = RoundedSum::of_pair(sum.nearest, term);
  // `rest` is not finite if an addition overflowed.
  return std::isfinite(sum.rest) ? std::optional(sum) : std::nullopt;
}

}  // namespace

void read_states(std::span<const MutableTensorView> partial, std::int64_t width, Range slots,
                 Range columns, std::uint64_t* states) {
  const std::int64_t fields = std::ssize(partial);
  for (std::int64_t field = 0; field < fields; ++field) {
    std::uint64_t words[kBlockCells];
    Rows(partial[field], width).read(RowList::of(slots), columns, DType::kInt64, words);
    for (std::int64_t i = 0; i < slots.size * columns.size; ++i)
      states[i * fields + field] = words[i];
  }
}

Destination::Destination(const reducers::Exactness& exact, const reducers::Output& output,
                         std::int64_t width, bool accumulate)
    : partial_(exact.partial),
      width_(width),
      is_mean_(output.part == reducers::kFinished),
      accumulate_(accumulate) {
  if (partial_.empty()) result_.emplace(*output.view, width);
  if (output.fill) fill_ = std::get<double>(*output.fill);
}

double Destination::finish(const Cells& cells, std::int64_t slot, std::int64_t column,
                           double term) const {
  const ExactFormat format = cells.format;
  std::int64_t count = cells.counts != nullptr ? cells.count(slot, column) : 0;
  if (cells.has_states)
    count += static_cast<std::int64_t>(cells.state(slot, column)[format.count_field()]);
  if (fill_ && count == 0) return *fill_;
  std::optional<RoundedSum> sum = sum_of_few(cells, slot, column, term);
  if (!sum) {
    std::uint64_t state[ExactFormat::kMostFields];
    if (cells.has_states) {
      std::copy_n(cells.state(slot, column), format.fields(), state);
    } else {
      std::fill_n(state, format.fields(), 0);
    }
    if (cells.sums != nullptr) cells.add_running(slot, column, state);
    sum = RoundedSum::of_state(format, state, term);
  }
  // A -0 in `out` is kept, to match the slots that a call with few rows never visits.
  if (term == 0 && sum->nearest == 0) return term;
  return is_mean_ ? sum->over(count) : sum->as(result_->dtype());
}

void Destination::store(std::int64_t first_slot, std::int64_t first_column,
                        const Cells& cells) const {
  // Nothing has spilled and nothing else is added, so the running sums are the true sums, or their
  // two halves.
  const bool are_whole = result_ && !cells.has_states && !fill_ && !accumulate_;
  if (are_whole && !cells.format.is_wide()) {
    return result_->write(RowList::of({first_slot, cells.slots}), {first_column, cells.columns},
                          DType::kFloat64, cells.sums);
  }
  const std::int64_t most = result_ ? kCapacity : kBlockCells;
  for_each_piece(cells.slots, cells.columns, most, most, [&](Range some, Range part) {
    const Range slots = some.shifted(first_slot);
    const Range columns = part.shifted(first_column);
    if (!result_) {
      std::uint64_t states[kBlockCells * ExactFormat::kMostFields];
      read_states(partial_, width_, slots, columns, states);
      for_each_cell(some, part, [&](std::int64_t cell, std::int64_t slot, std::int64_t column) {
        cells.add_whole(slot, column, states + cell * cells.format.fields());
      });
      return write_states(partial_, width_, slots, columns, states);
    }
    double values[kCapacity];
    if (accumulate_) result_->read(RowList::of(slots), columns, DType::kFloat64, values);
    if (are_whole && result_->dtype() == DType::kFloat64) {  // One addition rounds once.
      for_each_cell(some, part, [&](std::int64_t cell, std::int64_t slot, std::int64_t column) {
        values[cell] = cells.sum(slot, column)[0] + cells.sum(slot, column)[cells.columns];
      });
    } else {
      for_each_cell(some, part, [&](std::int64_t cell, std::int64_t slot, std::int64_t column) {
        values[cell] = finish(cells, slot, column, accumulate_ ? values[cell] : 0);
      });
    }
    result_->write(RowList::of(slots), columns, DType::kFloat64, values);
  });
}

}  // namespace segbin::cpu::exact
