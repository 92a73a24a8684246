// An element's ordinal is a signed integer of its own size that sorts as it does. So one kernel for
// each size serves every dtype, and every sorting method puts -0, 0 and NaN in the same order.
#pragma once

#include <cstdint>
#include <limits>

#include "core/dtypes.h"

namespace segbin::cpu::quantiles {

template <typename Ordinal>
class Coding {
 public:
  /// The ordinal of every NaN. Gaps get it too, so that they sort last.
  static constexpr Ordinal kLast = std::numeric_limits<Ordinal>::max();

  explicit Coding(DType dtype)
      : is_float_(core::is_float(dtype)),
        is_bool_(dtype == DType::kBool),
        sign_flip_(is_float_ || is_bool_ || core::is_signed_integer(dtype) ? 0 : ~kLast),
        negative_flip_(is_float_ ? kLast : 0),
        infinity_(static_cast<Ordinal>(dtype == DType::kFloat16    ? 0x7C00
                                       : dtype == DType::kBFloat16 ? 0x7F80
                                       : dtype == DType::kFloat32  ? 0x7F80'0000
                                       : dtype == DType::kFloat64  ? std::int64_t{0x7FF} << 52
                                                                   : kLast)) {}

  bool is_nan(Ordinal ordinal) const { return is_float_ && ordinal == kLast; }
  bool has_nan() const { return is_float_; }

  /// From an element's bits.
  [[gnu::always_inline]] Ordinal encode(Ordinal bits) const {
    if (sizeof(Ordinal) == 1 && is_bool_) return bits != 0 ? 1 : 0;
    const Ordinal ordinal = decode(bits);
    return static_cast<Ordinal>(bits & kLast) > infinity_ ? kLast : ordinal;
  }

  /// To an element's bits. The flips are their own inverse.
  [[gnu::always_inline]] Ordinal decode(Ordinal ordinal) const {
    return static_cast<Ordinal>(ordinal ^ sign_flip_ ^ (ordinal < 0 ? negative_flip_ : 0));
  }

 private:
  bool is_float_;
  bool is_bool_;
  Ordinal sign_flip_;
  Ordinal negative_flip_;
  Ordinal infinity_;  // The bits of infinity. A larger magnitude is a NaN.
};

}  // namespace segbin::cpu::quantiles
