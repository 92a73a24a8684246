// The dtypes in which reductions and counts work and end, for single calls and for pieces alike.
#pragma once

#include <optional>
#include <string_view>

#include "reducers/table.h"
#include "segbin/reduce.h"

namespace segbin::ops {

/// What `dtype` asks for, or else `out`.
struct RequestedDType {
  RequestedDType(std::optional<DType> dtype, const std::optional<MutableTensorView>& out)
      : value(dtype || !out ? dtype : out->dtype()), name(dtype ? "dtype" : "out") {}

  std::optional<DType> value;
  std::string_view name;
};

/// The reducer, dtypes and fill that follow from the data's dtype and a call's options.
struct Recipe {
  Recipe(std::string_view op, DType data, const SegmentReduceOptions& options);

  reducers::Reducer reducer;
  DType result;
  /// Already rounded to `result`, and an integer if that is. None if an empty segment gets the
  /// reducer's identity.
  std::optional<Scalar> fill;
  bool is_precise;
  bool skips_nan;
  /// False for an integer result, whose ordinary sum is exact already.
  bool is_exact;
};

const reducers::Traits& require_known(std::string_view op, Reduce reduce);

DType bincount_dtype(std::string_view op, std::optional<DType> weights, RequestedDType requested);

}  // namespace segbin::ops
