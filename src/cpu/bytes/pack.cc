#include "cpu/bytes/pack.h"

#include <array>
#include <bit>

#include "core/arithmetic.h"
#include "core/prefetch.h"
#include "core/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/bytes/pack.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace segbin::cpu::HWY_NAMESPACE {
namespace {

#if HWY_TARGET != HWY_SCALAR
namespace hn = hwy::HWY_NAMESPACE;

/// For each 8-bit mask, the positions of its set bits.
constexpr auto kPlaces = [] {
  std::array<std::array<std::uint8_t, 8>, 256> places{};
  for (int bits = 0; bits < 256; ++bits) {
    for (int place = 0, found = 0; place < 8; ++place) {
      if ((bits >> place & 1) != 0) places[bits][found++] = place;
    }
  }
  return places;
}();
#endif

/// Keeps each byte whose key is not `dropped`.
std::int64_t pack(const std::uint8_t* bytes, const std::uint8_t* keys, std::uint8_t dropped,
                  std::int64_t size, std::uint8_t* to) {
  std::uint8_t* end = to;
  std::int64_t i = 0;
#if HWY_TARGET != HWY_SCALAR
  constexpr int kLine = core::kCacheLineBytes;
  const hn::ScalableTag<std::uint8_t> d;
  const hn::Full64<std::uint8_t> d8;
  for (; i + kLine <= size; i += kLine) {
    __builtin_prefetch(core::address_ahead(bytes + i, 2048));
    __builtin_prefetch(core::address_ahead(keys + i, 2048));
    std::uint8_t kept[16];  // `StoreMaskBits` asks for room for eight bytes.
    for (std::size_t j = 0; j < kLine; j += hn::Lanes(d)) {
      hn::StoreMaskBits(d, hn::Ne(hn::LoadU(d, keys + i + j), hn::Set(d, dropped)), kept + j / 8);
    }
#pragma GCC unroll 8
    for (int j = 0; j < kLine / 8; ++j) {
      const auto places = hn::LoadU(d8, kPlaces[kept[j]].data());
      hn::StoreU(hn::TableLookupBytes(hn::LoadU(d8, bytes + i + 8 * j), places), d8, end);
      end += std::popcount(kept[j]);
    }
  }
#endif
  for (; i < size; ++i) {
    const bool is_kept = keys[i] != dropped;
    *end = bytes[i];
    end += static_cast<int>(is_kept);
  }
  return end - to;
}

}  // namespace
}  // namespace segbin::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace segbin::cpu {

std::int64_t pack_by_mask(const std::uint8_t* bytes, const std::uint8_t* mask, std::int64_t size,
                          std::uint8_t* to) {
  return SEGBIN_DISPATCH(pack)(bytes, mask, 0, size, to);
}

std::int64_t pack_all_but(const std::uint8_t* bytes, std::uint8_t value, std::int64_t size,
                          std::uint8_t* to) {
  return SEGBIN_DISPATCH(pack)(bytes, bytes, value, size, to);
}

}  // namespace segbin::cpu
#endif
