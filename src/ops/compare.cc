#include "segbin/compare.h"

#include "core/shape.h"
#include "ops/call.h"

namespace segbin {
namespace {

constexpr std::string_view kOp = "compare";

double threshold_of(Precision precision) {
  switch (precision) {
    case Precision::kFloat16:
      return 0x1p-10;
    case Precision::kBFloat16:
      return 0x1p-7;
    case Precision::kFloat32:
      return 0x1p-13;
    case Precision::kHiFloat32:
      return 0x1p-11;
    case Precision::kFloat8E4M3:
      return 0x1p-3;
    case Precision::kFloat8E5M2:
      return 0x1p-2;
  }
  ops::fail(ErrorCode::kInvalidValue, kOp, "the precision is unknown");
}

}  // namespace

std::optional<Precision> precision_of(DType dtype) noexcept {
  switch (dtype) {
    case DType::kFloat16:
      return Precision::kFloat16;
    case DType::kBFloat16:
      return Precision::kBFloat16;
    case DType::kFloat32:
    case DType::kFloat64:
      return Precision::kFloat32;
    case DType::kFloat8E4M3:
      return Precision::kFloat8E4M3;
    case DType::kFloat8E5M2:
      return Precision::kFloat8E5M2;
    default:
      return std::nullopt;
  }
}

Comparison compare(const TensorView& actual, const TensorView& golden,
                   const CompareOptions& options, const Context& context) {
  ops::require_same_shape(kOp, {"actual", &actual}, {"golden", &golden});
  ops::require_readable(kOp, {{"actual", &actual}, {"golden", &golden}}, context);
  const auto precision = options.precision ? options.precision : precision_of(actual.dtype());
  const double threshold = precision ? threshold_of(*precision) : 0;
  if (actual.size() == 0) return {0, 0, threshold, true, std::nullopt};

  const core::RelativeErrors errors = cpu::relative_errors(actual, golden, context);
  const bool passed =
      precision ? errors.mean < threshold && errors.largest < 10 * threshold : errors.largest == 0;
  return {errors.mean, errors.largest, threshold, passed,
          core::unravel(errors.largest_position, actual.shape())};
}

}  // namespace segbin
