#pragma once

#include <optional>
#include <string_view>

#include "ops/segmentation.h"

namespace segbin::ops {

/// A call's `mask` and `missing`: checked, broadcast to the data, and with a row for each key.
class CheckedGaps {
 public:
  CheckedGaps(std::string_view op, const std::optional<TensorView>& mask,
              const std::optional<TensorView>& missing, const TensorView& data,
              const Segmentation& segments) {
    if (mask) mask_ = as_rows(op, {"mask", &*mask}, data, segments);
    if (missing) missing_ = as_rows(op, {"missing", &*missing}, data, segments);
  }

  /// The result lasts as long as this.
  reducers::Gaps with(bool skips_nan) const {
    return {optional_view(mask_), optional_view(missing_), skips_nan};
  }

 private:
  static TensorView as_rows(std::string_view op, Input input, const TensorView& data,
                            const Segmentation& segments);

  std::optional<TensorView> mask_;
  std::optional<TensorView> missing_;
};

}  // namespace segbin::ops
