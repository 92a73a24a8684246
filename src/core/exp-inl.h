// A vector exponential. Highway's turns NaN into 0 and does not overflow to infinity.
#if defined(SEGBIN_CORE_EXP_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef SEGBIN_CORE_EXP_INL_H_
#undef SEGBIN_CORE_EXP_INL_H_
#else
#define SEGBIN_CORE_EXP_INL_H_
#endif

#include <hwy/highway.h>

#include <limits>

HWY_BEFORE_NAMESPACE();
namespace segbin::core::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <typename T>
struct ExpConstants;

// The bounds are the outermost arguments with a normal, finite result. The high part of ln 2 is
// short enough for its multiples to be exact, and the series' next term is below the last place.
template <>
struct ExpConstants<float> {
  static constexpr float kLeast = -87.33654F;
  static constexpr float kMost = 88.72283F;
  static constexpr float kLn2High = 0x1.62e4p-1F;
  static constexpr float kLn2Low = 0x1.7f7d1cp-20F;
  static constexpr int kDegree = 6;
};

template <>
struct ExpConstants<double> {
  static constexpr double kLeast = -708.3964185322641;
  static constexpr double kMost = 709.782712893384;
  static constexpr double kLn2High = 0x1.62e42feep-1;
  static constexpr double kLn2Low = 0x1.a39ef35793c76p-33;
  static constexpr int kDegree = 12;
};

/// Taylor's series for `exp(r)` from the term of degree `kFrom` on, divided by `r^kFrom`.
template <int kFrom = 0, std::int64_t kFactorial = 1, typename D>
HWY_INLINE hn::Vec<D> exp_series(D d, hn::Vec<D> r) {
  using T = hn::TFromD<D>;
  const auto coefficient = hn::Set(d, static_cast<T>(1.0 / kFactorial));
  if constexpr (kFrom == ExpConstants<T>::kDegree) {
    return coefficient;
  } else {
    return hn::MulAdd(exp_series<kFrom + 1, kFactorial*(kFrom + 1)>(d, r), r, coefficient);
  }
}

/// As `exp`, for arguments from `kLeast` to `kMost`.
template <typename D>
HWY_INLINE hn::Vec<D> exp_in_range(D d, hn::Vec<D> x) {
  using T = hn::TFromD<D>;
  using Constants = ExpConstants<T>;
  constexpr int kMantissaBits = std::numeric_limits<T>::digits - 1;
  const hn::RebindToUnsigned<D> du;

  // x = n ln 2 + r. Adding the shifter rounds n, and leaves it in the low bits.
  const auto shifter = hn::Set(d, T{1.5} * static_cast<T>(std::int64_t{1} << kMantissaBits));
  const auto shifted = hn::MulAdd(x, hn::Set(d, static_cast<T>(1.4426950408889634)), shifter);
  const auto n = hn::Sub(shifted, shifter);
  const auto r = hn::NegMulAdd(n, hn::Set(d, Constants::kLn2Low),
                               hn::NegMulAdd(n, hn::Set(d, Constants::kLn2High), x));
  const auto exponent = hn::ShiftLeft<kMantissaBits>(hn::BitCast(du, shifted));
  return hn::BitCast(d, hn::Add(hn::BitCast(du, exp_series(d, r)), exponent));
}

/// Within a few units in the last place, and exactly 1 at 0. Subnormal results are flushed to 0.
template <typename D>
HWY_INLINE hn::Vec<D> exp(D d, hn::Vec<D> x) {
  using T = hn::TFromD<D>;
  using Constants = ExpConstants<T>;
  const auto y = exp_in_range(d, x);
  const auto infinity_or_nan = hn::Add(x, hn::Set(d, std::numeric_limits<T>::infinity()));
  return hn::IfThenZeroElse(
      hn::Lt(x, hn::Set(d, Constants::kLeast)),
      hn::IfThenElse(hn::Le(x, hn::Set(d, Constants::kMost)), y, infinity_or_nan));
}

}  // namespace segbin::core::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
