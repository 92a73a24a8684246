// Stores a table in a problem's outputs, and loads it from them when a call continues an earlier
// result.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "cpu/rows/rows.h"
#include "cpu/tables/reducer_kernels.h"
#include "reducers/problems.h"

namespace segbin::cpu {

/// In each function, `table` starts with the first of `slots` and of `columns`.
class SlotOutputs {
 public:
  /// Each output has a row of `width` elements for each slot. With `resumes`, slots start from
  /// them.
  SlotOutputs(reducers::Reducer reducer, const reducers::Outputs& outputs, std::int64_t width,
              bool resumes);

  bool resumes() const { return resumes_; }
  /// Whether tables must keep a count for each slot.
  bool needs_counts() const { return needs_counts_; }
  std::int64_t field_count() const { return fields_.count; }
  std::int64_t field_bytes() const { return size_of(reducer_.working); }

  /// If the one output is a dense array of the one field, it can be the table itself.
  bool is_table() const;
  std::byte* table_data() const;

  /// The output's own memory as a table. None unless `is_table()`, or if the output is so large
  /// that its stores should bypass the cache.
  std::optional<Table> cached_table(core::Range slots, core::Range columns) const;

  void start(core::Range slots, core::Range columns, const Table& table) const;

  /// Empties the slots, whatever the outputs hold.
  void clear(std::int64_t slots, const Table& table) const;

  void merge(const Table& table, const Table& later, std::int64_t slots) const;

  void store(core::Range slots, core::Range columns, const Table& table) const;

 private:
  using Output = reducers::Output;

  /// A table has one count for each slot, but an output from earlier pieces may have a different
  /// count in each column. So a table that continues several columns counts from zero, and its
  /// counts are added to the output when it is stored.
  bool adds_counts() const { return resumes_ && needs_counts_ && width_ > 1; }

  DType dtype_of_part(reducers::Part part) const;
  bool is_packed(const Table& table) const;
  void load(const Output& output, core::Range slots, core::Range columns, const Table& table) const;
  void store(const Output& output, core::Range slots, core::Range columns,
             const Table& table) const;
  /// Calls `body(cells)` for the cells without elements, numbered as if they were packed.
  template <typename Body>
  void for_each_empty(const Table& table, std::int64_t slots, const Body& body) const;
  /// Returns the output's values as a contiguous array: in the table if they are contiguous there,
  /// and otherwise in `buffer`.
  const void* pack(const Output& output, std::int64_t slots, const Table& table,
                   Buffer& buffer) const;

  reducers::Reducer reducer_;
  reducers::Fields fields_;
  const ReducerKernels& kernels_;
  bool resumes_;
  bool needs_counts_ = false;
  reducers::Outputs outputs_;
  std::int64_t width_;
};

}  // namespace segbin::cpu
