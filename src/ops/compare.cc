#include "segbin/compare.h"

#include <algorithm>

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

/// A threshold of 0 asks for equality.
bool passes(double mere, double mare, double threshold) {
  return threshold > 0 ? mere < threshold && mare < 10 * threshold : mare == 0;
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
  if (options.errors) {
    ops::Call(kOp, {{"actual", &actual}, {"golden", &golden}},
              {DType::kFloat64, actual.shape(), options.errors, false, "errors"}, context)
        .obtain_result();
  }
  const auto precision = options.precision ? options.precision : precision_of(actual.dtype());
  const double threshold = precision ? threshold_of(*precision) : 0;
  if (actual.size() == 0) return {0, 0, threshold, true, std::nullopt};

  const core::RelativeErrors errors =
      cpu::relative_errors(actual, golden, options.errors ? &*options.errors : nullptr, context);
  return {errors.mean, errors.largest, threshold, passes(errors.mean, errors.largest, threshold),
          core::unravel(errors.largest_position, actual.shape())};
}

Comparison merge_comparisons(const Comparison& a, std::int64_t a_size, const Comparison& b,
                             std::int64_t b_size) {
  constexpr std::string_view kMerge = "merge_comparisons";
  ops::require_not_negative(kMerge, "a_size", a_size);
  ops::require_not_negative(kMerge, "b_size", b_size);
  if (a.threshold != b.threshold) {
    ops::fail(ErrorCode::kInvalidValue, {kMerge, "b"}, "must have the threshold of a");
  }
  if (b_size == 0 || !b.worst_index) return a;
  if (a_size == 0 || !a.worst_index) return b;
  const double size = static_cast<double>(a_size) + static_cast<double>(b_size);
  const double mere =
      a.mere * (static_cast<double>(a_size) / size) + b.mere * (static_cast<double>(b_size) / size);
  const bool is_b_first = std::ranges::lexicographical_compare(*b.worst_index, *a.worst_index);
  const Comparison& worst = b.mare > a.mare || (b.mare == a.mare && is_b_first) ? b : a;
  return {mere, worst.mare, a.threshold, passes(mere, worst.mare, a.threshold), worst.worst_index};
}

}  // namespace segbin
