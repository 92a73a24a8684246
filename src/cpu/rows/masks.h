// A call's masks, read as one.
#pragma once

#include <cstdint>
#include <optional>

#include "cpu/rows/rows.h"
#include "reducers/problems.h"

namespace segbin::cpu {

class Masks {
 public:
  /// The most elements that `read` takes at once.
  static constexpr std::int64_t kCapacity = kBufferBytes / 4;

  Masks(const reducers::Gaps& gaps, std::int64_t width);

  bool any() const { return mask_ || missing_; }

  /// Writes 1 for each element that the masks keep, and 0 for the others.
  void read(RowList list, core::Range columns, std::uint8_t* kept) const;

 private:
  std::optional<Rows> mask_;
  std::optional<Rows> missing_;
};

}  // namespace segbin::cpu
