#include "cpu/ssd_scan/decay.h"

#include "core/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/ssd_scan/decay.cc"
#include <hwy/foreach_target.h>

#include "core/exp-inl.h"
#include "core/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace segbin::cpu::ssd::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using core::HWY_NAMESPACE::exp;

constexpr hn::ScalableTag<float> kTag;
constexpr int kWidth = core::HWY_NAMESPACE::kLanes<float>;

void exponentiate(PerToken& values, std::int64_t length) {
  for (std::int64_t i = 0; i < length; i += kWidth) {
    hn::StoreU(exp(kTag, hn::LoadU(kTag, &values[i])), kTag, &values[i]);
  }
}

void mix(const Decay& decay, Matrix scores, Matrix between, Matrix mixing) {
  for (std::int64_t j = 0; j < decay.length; j += kWidth) {
    const auto dt = hn::LoadU(kTag, &decay.dt[j]);
    auto sums = hn::Zero(kTag);
    for (std::int64_t i = j; i < decay.length; ++i) {
      const auto before = hn::FirstN(kTag, i - j);
      sums = hn::Add(sums, hn::IfThenElseZero(before, hn::Set(kTag, decay.exponents[i])));
      const auto factors = exp(kTag, sums);
      hn::Store(factors, kTag, between.row(i) + j);
      hn::Store(hn::Mul(hn::Mul(factors, dt), hn::Load(kTag, scores.row(i) + j)), kTag,
                mixing.row(i) + j);
    }
  }
}

/// Exponent `k` is a part of each pair with `j < k <= i`, so the rows are summed from the last up.
DecayGradients mix_backward(Matrix grad_mixing, const Decay& decay, Matrix scores, Matrix between,
                            Matrix grad_scores) {
  DecayGradients grad;
  for (std::int64_t j = 0; j < decay.length; j += kWidth) {
    const auto dt = hn::LoadU(kTag, &decay.dt[j]);
    auto sums = hn::Zero(kTag);
    for (std::int64_t i = decay.length - 1; i >= j; --i) {
      const auto decayed =
          hn::Mul(hn::Load(kTag, grad_mixing.row(i) + j), hn::Load(kTag, between.row(i) + j));
      float* const total = grad_scores.row(i) + j;
      hn::Store(hn::MulAdd(decayed, dt, hn::Load(kTag, total)), kTag, total);
      const auto terms = hn::Mul(decayed, hn::Load(kTag, scores.row(i) + j));
      sums = hn::Add(sums, hn::IfThenElseZero(hn::FirstN(kTag, i - j + 1), terms));
      const auto spanning = hn::IfThenElseZero(hn::FirstN(kTag, i - j), hn::Mul(sums, dt));
      grad.exponents[i] += hn::GetLane(hn::SumOfLanes(kTag, spanning));
    }
    hn::StoreU(sums, kTag, &grad.dt[j]);
  }
  return grad;
}

}  // namespace
}  // namespace segbin::cpu::ssd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace segbin::cpu::ssd {

void Decay::compute(float A) {
  for (std::int64_t i = 0; i < length; ++i) exponents[i] = dt[i] * A;
  double prefix = 0;
  double suffix = 0;
  for (std::int64_t i = 0, j = length - 1; i < length; ++i, --j) {
    prefix += exponents[i];
    from_start[i] = static_cast<float>(prefix);
    to_end[j] = static_cast<float>(suffix);
    suffix += exponents[j];
  }
  SEGBIN_DISPATCH(exponentiate)(from_start, length);
  SEGBIN_DISPATCH(exponentiate)(to_end, length);
  for (std::int64_t i = 0; i < length; ++i) into_state[i] = dt[i] * to_end[i];
}

void mix(const Decay& decay, const Matrix& scores, float D, const Matrix& between,
         const Matrix& mixing) {
  SEGBIN_DISPATCH(mix)(decay, scores, between, mixing);
  for (std::int64_t i = 0; i < decay.length; ++i) mixing.row(i)[i] += D;
}

DecayGradients mix_backward(const Matrix& grad_mixing, const Decay& decay, const Matrix& scores,
                            const Matrix& between, const Matrix& grad_scores) {
  return SEGBIN_DISPATCH(mix_backward)(grad_mixing, decay, scores, between, grad_scores);
}

}  // namespace segbin::cpu::ssd
#endif
