#pragma once

#include <cstddef>
#include <cstdint>

#include "core/arithmetic.h"

namespace segbin::cpu {

/// Slots in memory. A slot holds a reducer's state for each of some columns: first the cells of one
/// field, then those of the next. Distances are in bytes.
struct Table {
  template <typename T>
  T* cells(std::int64_t slot, std::int64_t field) const {
    return reinterpret_cast<T*>(data + slot * slot_stride + field * field_stride);
  }

  std::int64_t& count(std::int64_t slot) const {
    return *reinterpret_cast<std::int64_t*>(counts + slot * count_stride);
  }

  /// The counts, if they are a plain array, whose loops can be vectorised.
  std::int64_t* plain_counts() const {
    return count_stride == sizeof(std::int64_t) ? reinterpret_cast<std::int64_t*>(counts) : nullptr;
  }

  Table from_slot(std::int64_t slot) const {
    Table rest = *this;
    rest.data += slot * slot_stride;
    if (counts != nullptr) rest.counts += slot * count_stride;
    return rest;
  }

  Table only(core::Range some_columns, std::int64_t cell_bytes) const {
    Table part = *this;
    part.data += some_columns.first * cell_bytes;
    part.columns = some_columns.size;
    return part;
  }

  Table without_counts() const { return {data, slot_stride, field_stride, columns}; }

  std::byte* data;
  std::int64_t slot_stride;
  std::int64_t field_stride;
  std::int64_t columns;
  /// The number of rows in each slot. Null if counts are not kept.
  std::byte* counts = nullptr;
  std::int64_t count_stride = 0;
};

}  // namespace segbin::cpu
