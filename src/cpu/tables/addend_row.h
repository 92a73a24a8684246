#pragma once

#include <cmath>
#include <cstdint>
#include <type_traits>

#include "cpu/tables/reducer_kernels.h"
#include "reducers/gaps.h"

namespace segbin::cpu {

/// The elements of one addend, as its reducer takes them. The row holds them as `Stored`.
template <typename T, bool kHasGaps, typename Stored = T>
class AddendRow {
 public:
  [[gnu::always_inline]] AddendRow(const Addends& addends, std::int64_t i)
      : values_(addends.rows.row<Stored>(addends.rows.list[i])),
        // Without a mask, `kept_` points at the values and is ignored, which spares the loops a
        // branch.
        kept_(addends.kept != nullptr ? addends.kept->row<Stored>(addends.kept->list[i]) : values_),
        is_unmasked_(reducers::mask_of<T>(addends.kept == nullptr)),
        keeps_nan_(reducers::mask_of<T>(!addends.skips_nan)) {}

  [[gnu::always_inline]] auto operator[](std::int64_t column) const {
    using reducers::mask_of;
    const T value = values_[column];
    if constexpr (!kHasGaps) {
      return value;
    } else if constexpr (!std::is_same_v<Stored, T>) {  // Masked rows are converted beforehand.
      return reducers::Maybe<T>{value, mask_of<T>(!std::isnan(value))};
    } else {
      return reducers::Maybe<T>{value, (mask_of<T>(kept_[column] != 0) | is_unmasked_) &
                                           (mask_of<T>(!std::isnan(value)) | keeps_nan_)};
    }
  }

 private:
  const Stored* values_;
  const Stored* kept_;
  reducers::Position<T> is_unmasked_;
  reducers::Position<T> keeps_nan_;
};

}  // namespace segbin::cpu
