#include "cpu/rows/masks.h"

#include <algorithm>

namespace segbin::cpu {
namespace {

void apply(const Rows& rows, RowList list, core::Range columns, std::uint8_t flip,
           std::uint8_t* kept) {
  std::uint8_t bytes[Masks::kCapacity];
  rows.read(list, columns, rows.dtype(), bytes);
  const std::int64_t size = list.count * columns.size;
  for (std::int64_t i = 0; i < size; ++i) kept[i] &= std::min<std::uint8_t>(bytes[i], 1) ^ flip;
}

}  // namespace

Masks::Masks(const reducers::Gaps& gaps, std::int64_t width) {
  if (gaps.mask != nullptr) mask_.emplace(*gaps.mask, width);
  if (gaps.missing != nullptr) missing_.emplace(*gaps.missing, width);
}

void Masks::read(RowList list, core::Range columns, std::uint8_t* kept) const {
  std::fill_n(kept, list.count * columns.size, 1);
  if (mask_) apply(*mask_, list, columns, 0, kept);
  if (missing_) apply(*missing_, list, columns, 1, kept);
}

}  // namespace segbin::cpu
