// Adds rows of any dtype and layout to a table, through the best kernel that their reducer has:
// straight from the tensor where the kernel can read it, and through a small buffer where not.
#pragma once

#include <cstdint>
#include <optional>

#include "cpu/keys/key_reader.h"
#include "cpu/rows/masks.h"
#include "cpu/rows/rows.h"
#include "cpu/tables/column_kernels.h"
#include "cpu/tables/reducer_kernels.h"
#include "cpu/tables/sum_kernels.h"

namespace segbin::cpu {

/// Which rows to add, and to which slots. The fields are as in `Addends`.
struct RowChoice {
  /// The rows to read. If they are consecutive, `among` may pick some of them.
  RowList rows;
  const std::uint32_t* among;
  std::int64_t count;
  const std::uint32_t* slots;
  RowList positions;
  bool has_long_runs;
  Lookahead next_keys = {};
};

class RowAdder {
 public:
  /// `data` is read as rows of `width` elements, which is above 0.
  RowAdder(const TensorView& data, std::int64_t width, reducers::Reducer reducer,
           const reducers::Gaps& gaps = {});

  const Rows& data() const { return data_; }
  DType working() const { return working_; }
  bool is_sum() const { return sums_.has_value(); }

  /// The most rows that `add` takes at once.
  std::int64_t block_rows(core::Range columns) const;

  /// Adds `columns` of the rows to a table with that many. The fields may be padded, and the
  /// padding then receives arbitrary values.
  void add(const RowChoice& choice, core::Range columns, const Table& table) const;

  /// For rows that are in a buffer already.
  void add(const Addends& addends, const Table& table) const;

  /// Whether `add_plain` has a kernel for this many columns and this kind of slot.
  bool takes_plain_ids(std::int64_t columns, std::int64_t slot_bytes, bool has_counts) const;

  /// Adds rows from the first of `rows` on, and returns how many, as `for_each_inside` does.
  std::int64_t add_plain(core::Range rows, core::Range columns, const PlainIds& ids,
                         std::int64_t first_position, const Table& table) const;

  /// Adds the rows of each group in `range`, if there is a kernel that is quicker for knowing where
  /// the groups end. Returns whether there was. The rows are not counted.
  bool add_groups(const GroupedRows& grouped, core::Range columns, const Table& table) const;

 private:
  /// The kernels that read `columns` of the tensor as it is, if it holds another dtype.
  const SumKernels* converting_sums(core::Range columns) const;
  /// Whether `ReducerKernels::add_floats` can read `columns` of the tensor as it is.
  bool reads_floats(core::Range columns) const;
  bool is_in_place(core::Range columns) const;
  /// For addends in a buffer, which are `columns` of `rows` or some among them.
  void add_masked(Addends addends, RowList rows, core::Range columns, const Table& table) const;
  void add_with(const SumKernels* sums, const Addends& addends, const Table& table,
                bool may_pad) const;

  Rows data_;
  Masks masks_;
  bool skips_nan_;
  DType working_;
  bool reads_rows_;  // A reducer without fields only counts them.
  ReducerKernels kernels_;
  ColumnKernels column_kernels_;
  std::optional<SumKernels> sums_;
  std::optional<SumKernels> converting_sums_;
};

}  // namespace segbin::cpu
