#include "ops/result_dtypes.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <string>

#include "core/convert.h"
#include "core/dtypes.h"
#include "core/float_mode.h"
#include "ops/call.h"

namespace segbin::ops {
namespace {

using reducers::ResultDType;

DType natural_dtype(ResultDType rule, DType data) {
  switch (rule) {
    case ResultDType::kDataOrWider:
      return core::is_float(data) || core::working_dtype(data) == data ? data : DType::kInt64;
    case ResultDType::kFloat:
      return core::is_float(data) ? data : DType::kFloat64;
    case ResultDType::kInt64:
      return DType::kInt64;
    case ResultDType::kBool:
      return DType::kBool;
    case ResultDType::kData:
      break;
  }
  return data;
}

DType result_dtype(std::string_view op, ResultDType rule, DType data, RequestedDType requested) {
  const DType natural = natural_dtype(rule, data);
  const DType dtype = requested.value.value_or(natural);
  if (dtype == natural) return dtype;
  const core::Where where(op, requested.name);
  switch (rule) {
    case ResultDType::kDataOrWider: {
      const bool is_same_kind = core::is_float(data)
                                    ? core::is_float(dtype)
                                    : dtype == DType::kInt32 || dtype == DType::kInt64;
      if (is_same_kind && size_of(dtype) > size_of(data)) return dtype;
      if (natural != data) {
        fail(ErrorCode::kInvalidDType, where, "must be ", size_of(data) < 4 ? "int32 or " : "",
             "int64 for data of ", data, ", got ", dtype);
      }
      fail(ErrorCode::kInvalidDType, where, "must be data's ", data,
           " or a wider dtype of the same kind, got ", dtype);
    }
    case ResultDType::kFloat:
      if (core::is_float(dtype)) return dtype;
      fail(ErrorCode::kInvalidDType, where, "must be float16, bfloat16, float32 or float64, got ",
           dtype);
    case ResultDType::kData:
    case ResultDType::kInt64:
    case ResultDType::kBool:
      break;
  }
  fail(ErrorCode::kInvalidDType, where, "must be ", natural, ", got ", dtype);
}

DType working_dtype(ResultDType rule, DType data, DType result, bool precise) {
  switch (rule) {
    case ResultDType::kFloat:
      return DType::kFloat64;
    case ResultDType::kDataOrWider:
      return precise && core::is_float(result) ? DType::kFloat64 : core::working_dtype(result);
    case ResultDType::kData:
    case ResultDType::kInt64:
    case ResultDType::kBool:
      break;
  }
  return core::working_dtype(data);
}

/// Rounds once to a float dtype. An integer dtype must hold the value as it is.
Scalar fill_for(std::string_view op, DType dtype, Scalar fill) {
  const core::StandardFloatMode mode;
  const double real = std::visit([](auto value) { return static_cast<double>(value); }, fill);
  if (core::is_float(dtype)) {
    alignas(double) std::byte narrow[sizeof(double)];
    double rounded = 0;
    core::convert(DType::kFloat64, &real, dtype, narrow, 1);
    core::convert(dtype, narrow, DType::kFloat64, &rounded, 1);
    return rounded;
  }
  const auto* const whole = std::get_if<std::int64_t>(&fill);
  if (whole != nullptr && dtype == DType::kInt64) return fill;
  if (whole != nullptr && dtype == DType::kUInt64 && *whole >= 0) return fill;
  const bool is_signed = core::is_signed_integer(dtype);
  const std::int64_t bits = dtype == DType::kBool ? 1 : 8 * size_of(dtype) - (is_signed ? 1 : 0);
  const double limit = std::ldexp(1, static_cast<int>(std::min<std::int64_t>(bits, 63)));
  if (real == std::trunc(real) && real >= (is_signed ? -limit : 0) && real < limit) {
    return static_cast<std::int64_t>(real);
  }
  fail(ErrorCode::kInvalidValue, {op, "fill"}, "must be a whole number that ", dtype,
       dtype == DType::kUInt64 ? " and int64" : "", " can hold, got ",
       whole != nullptr ? std::to_string(*whole) : core::describe(real));
}

}  // namespace

const reducers::Traits& require_known(std::string_view op, Reduce reduce) {
  if (reducers::is_known(reduce)) return reducers::traits_of(reduce);
  fail(ErrorCode::kInvalidValue, {op, "reduce"}, "must be a value of Reduce, got ",
       static_cast<int>(reduce));
}

Recipe::Recipe(std::string_view op, DType data, const SegmentReduceOptions& options) {
  const reducers::Traits& traits = require_known(op, options.reduce);
  if (!core::is_float(data) && !core::is_integer(data)) {
    fail(ErrorCode::kInvalidDType, {op, "data"},
         "must be bool, an integer, float16, bfloat16, float32 or float64, got ", data);
  }
  result = result_dtype(op, traits.dtype, data, RequestedDType(options.dtype, options.out));
  skips_nan = options.skip_nan && core::is_float(data);
  reducer = {options.reduce, working_dtype(traits.dtype, data, result, options.precise),
             skips_nan || options.mask || options.missing};
  if (reducer.working == DType::kUInt64 && !traits.compares) reducer.working = DType::kInt64;
  if (reducer.has_gaps && traits.result == reducers::kCount) reducer = reducer.widened();
  if (std::isnan(options.ddof) || options.ddof < 0) {
    fail(ErrorCode::kInvalidValue, {op, "ddof"}, "must be 0 or more, got ", options.ddof);
  }
  is_precise = options.precise || traits.dtype == ResultDType::kFloat;
  if (options.exact && !traits.is_sum && options.reduce != Reduce::kCount) {
    fail(ErrorCode::kInvalidValue, {op, "exact"},
         "is only for a sum, a mean or a count, but reduce is ", traits.name);
  }
  is_exact = options.exact && traits.is_sum && core::is_float(result);
  if (options.fill) {
    fill = fill_for(op, result, *options.fill);
  } else if (!traits.has_identity) {
    fill = core::is_float(result) ? Scalar(std::numeric_limits<double>::quiet_NaN())
                                  : Scalar(std::int64_t{0});
  }
}

DType bincount_dtype(std::string_view op, std::optional<DType> weights, RequestedDType requested) {
  const bool has_float_weights = weights && core::is_float(*weights);
  if (weights && !has_float_weights && !core::is_integer(*weights)) {
    fail(ErrorCode::kInvalidDType, {op, "weights"},
         "must be integers, bools or floats of 16 bits or more, got ", *weights);
  }
  const DType natural = weights && has_float_weights ? *weights : DType::kInt64;
  const DType dtype = requested.value.value_or(natural);
  if (dtype == natural || dtype == DType::kFloat32 || dtype == DType::kFloat64) return dtype;
  if (dtype == DType::kInt32 && !has_float_weights) return dtype;
  fail(ErrorCode::kInvalidDType, {op, requested.name}, "must be ",
       has_float_weights ? "the dtype of the float weights" : "int32, int64",
       ", float32 or float64, got ", dtype);
}

}  // namespace segbin::ops
