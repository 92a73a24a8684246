// Loads and stores that convert, for kernels. Included once for each Highway target.
#if defined(SEGBIN_CORE_VECTORS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef SEGBIN_CORE_VECTORS_INL_H_
#undef SEGBIN_CORE_VECTORS_INL_H_
#else
#define SEGBIN_CORE_VECTORS_INL_H_
#endif

#include <hwy/highway.h>

#include <cstdint>
#include <type_traits>

#include "core/small_float.h"
#include "segbin/dtype.h"

// Older Highway converts float16 rightly only where the processor does it: its emulation truncates
// and loses infinities. Its bfloat16 narrowing truncates everywhere, so that is written out below.
#undef SEGBIN_NATIVE_FLOAT16
#define SEGBIN_NATIVE_FLOAT16 (HWY_TARGET != HWY_SCALAR)

HWY_BEFORE_NAMESPACE();
namespace segbin::core::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// The lanes of a full vector. Every target that is built has a fixed size.
template <typename T>
inline constexpr int kLanes = static_cast<int>(hn::MaxLanes(hn::ScalableTag<T>()));

/// Loads one vector's worth of `T`, widened exactly to the lanes of `d`.
template <typename D, typename T>
HWY_INLINE hn::Vec<D> load_as(D d, const T* from) {
  using Lane = hn::TFromD<D>;
  if constexpr (std::is_same_v<T, Lane>) {
    return hn::LoadU(d, from);
  } else if constexpr (std::is_same_v<Lane, double>) {
    return hn::PromoteTo(d, load_as(hn::Rebind<float, D>(), from));
  } else if constexpr (std::is_same_v<T, BFloat16>) {
    const auto bits =
        hn::LoadU(hn::Rebind<std::uint16_t, D>(), reinterpret_cast<const std::uint16_t*>(from));
    return hn::BitCast(d, hn::ShiftLeft<16>(hn::PromoteTo(hn::RebindToUnsigned<D>(), bits)));
  } else {
    static_assert(std::is_same_v<T, Float16>);
#if SEGBIN_NATIVE_FLOAT16
    const auto bits =
        hn::LoadU(hn::Rebind<std::uint16_t, D>(), reinterpret_cast<const std::uint16_t*>(from));
    return hn::PromoteTo(d, hn::BitCast(hn::Rebind<hwy::float16_t, D>(), bits));
#else
    float lanes[hn::MaxLanes(D())];
    for (std::size_t i = 0; i < hn::MaxLanes(D()); ++i) lanes[i] = to_float(from[i]);
    return hn::LoadU(d, lanes);
#endif
  }
}

template <bool kStreams, typename D>
HWY_INLINE void store(hn::Vec<D> values, D d, hn::TFromD<D>* to) {
  if constexpr (kStreams) {
    hn::Stream(values, d, to);
  } else {
    hn::StoreU(values, d, to);
  }
}

/// Stores a vector as `T`, which is its own lane type or, from float, a 16-bit float. Narrowing
/// rounds to nearest even. A streaming store bypasses the caches, and must be aligned.
template <bool kStreams = false, typename D, typename T>
HWY_INLINE void store_as(D d, hn::Vec<D> values, T* to) {
  if constexpr (std::is_same_v<T, hn::TFromD<D>>) {
    store<kStreams>(values, d, to);
  } else if constexpr (std::is_same_v<T, BFloat16>) {
    const hn::RebindToUnsigned<D> du;
    const hn::Rebind<std::uint16_t, D> d16;
    const auto bits = hn::BitCast(du, values);
    const auto odd = hn::And(hn::ShiftRight<16>(bits), hn::Set(du, 1));
    const auto rounded = hn::Add(hn::Add(bits, hn::Set(du, 0x7FFF)), odd);
    // Rounding could carry a NaN into an infinity or a zero.
    const auto quiet_nan = hn::Or(bits, hn::Set(du, 0x400000));
    const auto upper = hn::IfThenElse(hn::RebindMask(du, hn::IsNaN(values)), quiet_nan, rounded);
    store<kStreams>(hn::TruncateTo(d16, hn::ShiftRight<16>(upper)), d16,
                    reinterpret_cast<std::uint16_t*>(to));
  } else {
    static_assert(std::is_same_v<T, Float16>);
#if SEGBIN_NATIVE_FLOAT16
    const hn::Rebind<std::uint16_t, D> d16;
    store<kStreams>(hn::BitCast(d16, hn::DemoteTo(hn::Rebind<hwy::float16_t, D>(), values)), d16,
                    reinterpret_cast<std::uint16_t*>(to));
#else
    float lanes[hn::MaxLanes(D())];
    hn::StoreU(values, d, lanes);
    for (std::size_t i = 0; i < hn::MaxLanes(D()); ++i) to[i].bits = round_to_16_bits<10>(lanes[i]);
#endif
  }
}

}  // namespace segbin::core::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
