#include "core/convert.h"

#include <bit>
#include <cassert>
#include <cmath>
#include <cstring>

#include "core/arithmetic.h"
#include "core/dtypes.h"
#include "core/prefetch.h"
#include "core/simd.h"

// Compiles this file once for each target.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/convert.cc"
#include <hwy/foreach_target.h>

#include "core/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace segbin::core::HWY_NAMESPACE {
namespace {

template <typename T>
constexpr bool kIs16BitFloat = std::is_same_v<T, Float16> || std::is_same_v<T, BFloat16>;

/// Truncates, and sets the last bit if that lost anything. A second rounding, to at least two bits
/// fewer, then gives what rounding `value` directly would.
HWY_INLINE float round_to_odd(double value) {
  const auto nearest = static_cast<float>(value);
  const std::uint32_t overshot = std::abs(nearest) > std::abs(value) ? 1 : 0;
  const std::uint32_t inexact = nearest != value ? 1 : 0;
  return std::bit_cast<float>((std::bit_cast<std::uint32_t>(nearest) - overshot) | inexact);
}

template <typename From, typename To>
void convert_typed(const From* HWY_RESTRICT from, To* HWY_RESTRICT to, std::int64_t count) {
  if constexpr (std::is_same_v<From, bool>) {
    const auto* bytes = reinterpret_cast<const std::uint8_t*>(from);
    for (std::int64_t i = 0; i < count; ++i) to[i] = bytes[i] != 0 ? 1 : 0;
  } else if constexpr (std::is_same_v<From, double> && kIs16BitFloat<To>) {
    float odd[256];
    for (const Range block : Chunks({0, count}, std::ssize(odd))) {
      for (std::int64_t i = 0; i < block.size; ++i) odd[i] = round_to_odd(from[block.first + i]);
      convert_typed(odd, to + block.first, block.size);
    }
  } else if constexpr (kIs16BitFloat<From> || kIs16BitFloat<To>) {
    using Lane = std::conditional_t<std::is_same_v<To, double>, double, float>;
    const hn::ScalableTag<Lane> d;
    const hn::CappedTag<Lane, 1> d1;
    std::int64_t i = 0;
    for (; i + kLanes<Lane> <= count; i += kLanes<Lane>) {
      if constexpr (kIs16BitFloat<To>) prepare_to_write(to + i);  // Only results are narrowed.
      store_as(d, load_as(d, from + i), to + i);
    }
    for (; i < count; ++i) store_as(d1, load_as(d1, from + i), to + i);
  } else {
    // NOLINTNEXTLINE(bugprone-signed-char-misuse): int8 is a number here.
    for (std::int64_t i = 0; i < count; ++i) to[i] = static_cast<To>(from[i]);
  }
}

template <typename From, typename... Targets>
void convert_from(const void* from, DType to_dtype, void* to, std::int64_t count) {
  [[maybe_unused]] const bool supported =
      visit_dtype<Targets...>(to_dtype, [&]<typename To>(std::type_identity<To> /*type*/) {
        convert_typed(static_cast<const From*>(from), static_cast<To*>(to), count);
      });
  assert(supported);
}

void convert_numbers(DType from_dtype, const void* from, DType to_dtype, void* to,
                     std::int64_t count) {
  visit_dtype<std::int32_t, std::int64_t>(
      from_dtype, [&]<typename From>(std::type_identity<From> /*type*/) {
        convert_from<From, std::int32_t, std::int64_t, float, double, bool, std::int8_t,
                     std::uint8_t, std::int16_t, std::uint16_t, std::uint32_t, std::uint64_t>(
            from, to_dtype, to, count);
      });
  visit_dtype<bool, std::int8_t, std::uint8_t, std::int16_t, std::uint16_t, std::uint32_t,
              std::uint64_t>(from_dtype, [&]<typename From>(std::type_identity<From> /*type*/) {
    convert_from<From, std::int32_t, std::int64_t, float, double>(from, to_dtype, to, count);
  });
  visit_dtype<Float16, BFloat16>(from_dtype, [&]<typename From>(std::type_identity<From> /*type*/) {
    convert_from<From, float, double>(from, to_dtype, to, count);
  });
  if (from_dtype == DType::kFloat32) {
    convert_from<float, Float16, BFloat16, double>(from, to_dtype, to, count);
  } else if (from_dtype == DType::kFloat64) {
    convert_from<double, Float16, BFloat16, float>(from, to_dtype, to, count);
  }
}

void stream_lines(const void* from, void* to, std::int64_t lines) {
  const hn::ScalableTag<std::uint64_t> d;
  const auto* const source = static_cast<const std::uint64_t*>(from);
  for (std::int64_t i = 0; i < lines * (kCacheLineBytes / 8); i += kLanes<std::uint64_t>) {
    hn::Stream(hn::LoadU(d, source + i), d, static_cast<std::uint64_t*>(to) + i);
  }
}

}  // namespace
}  // namespace segbin::core::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace segbin::core {

void convert(DType from_dtype, const void* from, DType to_dtype, void* to, std::int64_t count) {
  if (from_dtype == to_dtype) {
    std::memcpy(to, from, count * size_of(to_dtype));
  } else if (is_integer(from_dtype) || is_float(from_dtype)) {
    SEGBIN_DISPATCH(convert_numbers)(from_dtype, from, to_dtype, to, count);
  } else {
    assert(to_dtype == DType::kFloat64);
    const auto* bytes = static_cast<const std::uint8_t*>(from);
    std::transform(bytes, bytes + count, static_cast<double*>(to),
                   from_dtype == DType::kFloat8E4M3 ? float8_e4m3_to_float : float8_e5m2_to_float);
  }
}

void stream_lines(const void* from, void* to, std::int64_t lines) {
  SEGBIN_DISPATCH(stream_lines)(from, to, lines);
}

}  // namespace segbin::core
#endif
