#include "cpu/rows/masks.h"

#include <algorithm>

namespace segbin::cpu {

Masks::Masks(const reducers::Gaps& gaps, std::int64_t width) {
  if (gaps.mask != nullptr) mask_.emplace(*gaps.mask, width);
  if (gaps.missing != nullptr) missing_.emplace(*gaps.missing, width);
}

void Masks::read(RowList list, core::Range columns, std::uint8_t* kept) const {
  const std::int64_t size = list.count * columns.size;
  const auto apply = [&](const std::optional<Rows>& rows, bool keeps_nonzero) {
    if (!rows) return;
    std::uint8_t bytes[kCapacity];
    rows->read(list, columns, rows->dtype(), bytes);
    for (std::int64_t i = 0; i < size; ++i) kept[i] &= (bytes[i] != 0) == keeps_nonzero ? 1 : 0;
  };
  std::fill_n(kept, size, 1);
  apply(mask_, true);
  apply(missing_, false);
}

}  // namespace segbin::cpu
