// A strip is some columns of one group, as ordinals in scratch memory.
#pragma once

#include <algorithm>
#include <cstdint>
#include <variant>

#include "core/convert.h"
#include "cpu/quantiles/kernels.h"
#include "cpu/quantiles/ordinals.h"
#include "cpu/rows/masks.h"
#include "reducers/problems.h"

namespace segbin::cpu::quantiles {

inline constexpr std::int64_t kStripBytes = 256;

/// Finds the quantiles of a problem's strips, and writes them.
template <typename Ordinal>
class Strips {
 public:
  static constexpr std::int64_t kMaxColumns = kStripBytes / sizeof(Ordinal);
  /// The most elements that `read` takes at once.
  static constexpr std::int64_t kCapacity = kBufferBytes / sizeof(std::int64_t);

  explicit Strips(const reducers::ReduceProblem& problem)
      : problem_(problem),
        data_(problem.data, problem.width),
        masks_(problem.gaps, problem.width),
        result_(*problem.outputs[0].view, problem.width),
        coding_(problem.data.dtype()),
        kernels_(kernels(problem.data.dtype())),
        fill_(std::get<double>(*problem.outputs[0].fill)) {}

  bool has_gaps() const { return problem_.reducer.has_gaps; }

  /// Leaves `kept` alone unless there are gaps.
  void read(RowList rows, core::Range columns, Ordinal* ordinals, std::uint8_t* kept) const {
    data_.read(rows, columns, data_.dtype(), ordinals);
    if (has_gaps()) masks_.read(rows, columns, kept);
    kernels_.encode(data_.dtype(), ordinals, rows.count * columns.size, has_gaps() ? kept : nullptr,
                    problem_.gaps.skips_nan);
  }

  /// `room` holds `columns` of all the rows.
  void reduce_rows(std::int64_t slot, RowList rows, core::Range columns, Ordinal* room) const {
    // A sorting network is slow for long columns, and needs enough columns to fill a vector.
    constexpr std::int64_t kMostSortedRows = 8192 / sizeof(Ordinal) / sizeof(Ordinal);
    std::uint32_t counts[kMaxColumns] = {};
    if (columns.size >= 8 && rows.count <= std::min<std::int64_t>(kMostSortedRows, 2048)) {
      read_matrix(rows, columns, room, counts);
      kernels_.sort_columns(room, rows.count, columns.size);
      return write(slot, columns, {room, columns.size, 1, counts});
    }
    read_columns(rows, columns, room, counts);
    for (std::int64_t i = 0; i < columns.size; ++i) select(room + i * rows.count, counts[i]);
    write(slot, columns, {room, 1, rows.count, counts});
  }

  /// For one column, whose kept elements are there already.
  void reduce_column(std::int64_t slot, std::int64_t column, Ordinal* ordinals,
                     std::uint32_t count) const {
    select(ordinals, count);
    write(slot, {column, 1}, {ordinals, 1, 0, &count});
  }

 private:
  /// Columns in which each rank that is wanted, and any NaN, is in its place.
  struct Ranked {
    Ordinal at(std::int64_t rank, std::int64_t column) const {
      return ordinals[rank * rank_stride + column * column_stride];
    }

    const Ordinal* ordinals;
    std::int64_t rank_stride;
    std::int64_t column_stride;
    const std::uint32_t* counts;
  };

  void select(Ordinal* ordinals, std::int64_t count) const {
    kernels_.select(data_.dtype(), ordinals, count, problem_.fractions);
  }

  void read_matrix(RowList rows, core::Range columns, Ordinal* room, std::uint32_t* counts) const {
    if (!has_gaps()) std::fill_n(counts, columns.size, rows.count);
    for (const core::Range some : core::Chunks({0, rows.count}, kCapacity / columns.size)) {
      std::uint8_t kept[kCapacity];
      read(rows.slice(some), columns, room + some.first * columns.size, kept);
      for (std::int64_t row = 0; has_gaps() && row < some.size; ++row) {
        for (std::int64_t i = 0; i < columns.size; ++i) counts[i] += kept[row * columns.size + i];
      }
    }
  }

  /// Puts the kept elements of each column side by side.
  void read_columns(RowList rows, core::Range columns, Ordinal* room, std::uint32_t* counts) const {
    const bool keeps_all = !has_gaps();
    for (const core::Range some : core::Chunks({0, rows.count}, kCapacity / columns.size)) {
      Ordinal block[kCapacity];
      std::uint8_t kept[kCapacity];
      read(rows.slice(some), columns, block, kept);
      for (std::int64_t i = 0; i < columns.size; ++i) {
        Ordinal* const column = room + i * rows.count;
        std::uint32_t count = counts[i];
        for (std::int64_t at = i; at < some.size * columns.size; at += columns.size) {
          column[count] = block[at];
          count += keeps_all ? 1 : kept[at];
        }
        counts[i] = count;
      }
    }
  }

  void write(std::int64_t slot, core::Range columns, const Ranked& ranked) const {
    for (const double q : problem_.fractions) {
      Ordinal bits[2 * kMaxColumns];  // Each column's lower element, then its upper one.
      double results[kMaxColumns];
      for (std::int64_t i = 0; i < columns.size; ++i) {
        const std::int64_t count = ranked.counts[i];
        const reducers::Rank rank(q, std::max<std::int64_t>(count, 1));
        const Ordinal last = count > 0 ? ranked.at(count - 1, i) : 0;
        const bool is_settled = count == 0 || coding_.is_nan(last);
        bits[2 * i] = coding_.decode(is_settled ? last : ranked.at(rank.lower, i));
        bits[2 * i + 1] = coding_.decode(is_settled ? last : ranked.at(rank.upper, i));
        results[i] = rank.share;
      }
      double values[2 * kMaxColumns];
      core::convert(data_.dtype(), bits, DType::kFloat64, values, 2 * columns.size);
      for (std::int64_t i = 0; i < columns.size; ++i) {
        results[i] = ranked.counts[i] == 0
                         ? fill_
                         : reducers::interpolate(values[2 * i], values[2 * i + 1], results[i]);
      }
      result_.write(RowList::of({slot, 1}), columns, DType::kFloat64, results);
      slot += problem_.keys.slots();
    }
  }

  const reducers::ReduceProblem& problem_;
  Rows data_;
  Masks masks_;
  MutableRows result_;
  Coding<Ordinal> coding_;
  Kernels kernels_;
  double fill_;
};

}  // namespace segbin::cpu::quantiles
