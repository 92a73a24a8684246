// The part of a small matrix, or of a band's corner, that lies below the diagonal. Its rows are
// packed end to end, so that no exponential is spent on a 1 or a 0.
#if defined(SEGBIN_CPU_EXP_SEGSUM_TRIANGLES_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef SEGBIN_CPU_EXP_SEGSUM_TRIANGLES_INL_H_
#undef SEGBIN_CPU_EXP_SEGSUM_TRIANGLES_INL_H_
#else
#define SEGBIN_CPU_EXP_SEGSUM_TRIANGLES_INL_H_
#endif

#include <array>
#include <bit>
#include <cstdint>
#include <span>
#include <type_traits>
#include <utility>

#include "core/exp-inl.h"
#include "core/vectors-inl.h"
#include "cpu/exp_segsum/forward_kernels.h"

HWY_BEFORE_NAMESPACE();
namespace segbin::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using core::HWY_NAMESPACE::exp;
using core::HWY_NAMESPACE::ExpConstants;
using core::HWY_NAMESPACE::kLanes;

using Wide = hn::ScalableTag<double>;

/// The type in which the exponentials of `T` are taken.
template <typename T>
using Real = std::conditional_t<std::is_same_v<T, double>, double, float>;

/// A vector of running sums. For a float64 result, float64 alone would drift too far, so the
/// rounding error of each addition is carried along (Knuth's two-sum).
template <typename R>
struct Sums {
  static constexpr bool kCompensated = std::is_same_v<R, double>;

  HWY_INLINE void add(hn::Vec<Wide> x) {
    const auto sum = hn::Add(rounded, x);
    if constexpr (kCompensated) {
      const auto added = hn::Sub(sum, rounded);
      error = hn::Add(error, hn::Add(hn::Sub(rounded, hn::Sub(sum, added)), hn::Sub(x, added)));
    }
    rounded = sum;
  }

  HWY_INLINE auto value() const {
    if constexpr (kCompensated) {
      return hn::Add(rounded, hn::IfThenElseZero(hn::IsFinite(rounded), error));
    } else {
      return hn::DemoteTo(hn::Rebind<float, Wide>(), rounded);
    }
  }

  hn::Vec<Wide> rounded;
  hn::Vec<Wide> error;
};

/// The entries in the first `rows` of a triangle, and so where the next row starts.
constexpr int triangle_size(int rows) { return rows * (rows - 1) / 2; }

/// How far past their ends packed triangles, and the rows made from them, are read and written.
inline constexpr int kSlack = 32;

/// The sums of a triangle's columns, which move down it a row at a time.
template <typename R, int kMaxRows>
struct Columns {
  static constexpr int kVectors = core::ceil_div(kMaxRows, kLanes<double>);

  // Written out, as GCC compiles an implicit constructor without the target's instructions.
  template <std::size_t... kIndices>
  HWY_INLINE explicit Columns(std::index_sequence<kIndices...> /*vectors*/)
      : sums{(void(kIndices), Sums<R>{hn::Zero(Wide()), hn::Zero(Wide())})...} {}
  HWY_INLINE Columns() : Columns(std::make_index_sequence<kVectors>()) {}

  /// Adds `x` to the columns left of `row`. For speed, `row` should be known at compile time.
  HWY_INLINE void add(int row, double x) {
    const Wide d;
    const auto all = hn::Set(d, x);
#pragma GCC unroll 32
    for (int i = 0; i < kVectors; ++i) {
      const int left = row - i * kLanes<double>;
      if (left > 0) {
        sums[i].add(left >= kLanes<double> ? all : hn::IfThenElseZero(hn::FirstN(d, left), all));
      }
    }
  }

  /// Packs the sums of `rows` inputs, and calls `after_row(row)` for all but the first.
  template <typename AfterRow>
  HWY_INLINE void pack(const double* x, int rows, R* packed, const AfterRow& after_row) {
    // Unrolled, so that the sums stay in registers and the masks are constants.
#pragma GCC unroll 32
    for (int row = 1; row < kMaxRows; ++row) {
      if (row == rows) return;
      add(row, x[row]);
#pragma GCC unroll 32
      for (int i = 0; i < kVectors; ++i) {
        const int column = i * kLanes<double>;
        if (column < row) {
          hn::StoreU(sums[i].value(), hn::Rebind<R, Wide>(), packed + triangle_size(row) + column);
        }
      }
      after_row(row);
    }
  }

  Sums<R> sums[kVectors];
};

/// Stores `kBand` results as `T`. `results(i)` gives the vector of those from `i` on.
template <bool kStreams = false, typename T, typename Results>
HWY_INLINE void store_results(T* to, const Results& results) {
  const hn::ScalableTag<Real<T>> d;
  constexpr int kStep = kLanes<Real<T>>;
  if constexpr (sizeof(T) == 2 && 1 < kStep && kStep < kBand) {
#if HWY_TARGET != HWY_SCALAR  // Two vectors are narrowed into one, which halves the stores.
    const hn::ScalableTag<std::uint16_t> d16;
    for (int i = 0; i < kBand; i += 2 * kStep) {
      auto* const bits = reinterpret_cast<std::uint16_t*>(to + i);
      if constexpr (std::is_same_v<T, Float16>) {
        const auto narrow = [&](int first) HWY_ATTR {
          return hn::BitCast(
              hn::Half<decltype(d16)>(),
              hn::DemoteTo(hn::Rebind<hwy::float16_t, decltype(d)>(), results(first)));
        };
        core::HWY_NAMESPACE::store<kStreams>(hn::Combine(d16, narrow(i + kStep), narrow(i)), d16,
                                             bits);
      } else {
        // A NaN here has the payload of a bfloat16 input or none, so rounding cannot carry into its
        // exponent.
        const auto round = [&](int first) HWY_ATTR {
          const hn::ScalableTag<std::uint32_t> d32;
          const auto wide = hn::BitCast(d32, results(first));
          const auto odd = hn::And(hn::ShiftRight<16>(wide), hn::Set(d32, 1));
          return hn::BitCast(d16, hn::Add(hn::Add(wide, hn::Set(d32, 0x7FFF)), odd));
        };
        core::HWY_NAMESPACE::store<kStreams>(hn::ConcatOdd(d16, round(i + kStep), round(i)), d16,
                                             bits);
      }
    }
#endif
  } else {
    for (int i = 0; i < kBand; i += kStep) {
      core::HWY_NAMESPACE::store_as<kStreams>(d, results(i), to + i);
    }
  }
}

/// What holds for every sum of a few inputs. A NaN makes both false.
struct Extent {
  bool is_in_range;  // Its exponential is normal and finite.
  bool never_grows;
};

/// For sums of up to `terms` of the inputs, whose exponentials are taken in `R`.
template <typename R>
HWY_INLINE Extent extent_of(std::span<const double> inputs, int terms) {
  const Wide d;
  const auto bound = hn::Set(d, -(ExpConstants<R>::kLeast + 1) / terms);
  auto are_small = hn::FirstN(d, kLanes<double>);
  auto decay = are_small;
  const auto check = [&](hn::Vec<Wide> x) HWY_ATTR {
    are_small = hn::And(are_small, hn::Le(hn::Abs(x), bound));
    decay = hn::And(decay, hn::Le(x, hn::Zero(d)));
  };
  std::size_t i = 0;
  for (; i + kLanes<double> <= inputs.size(); i += kLanes<double>) check(hn::LoadU(d, &inputs[i]));
  for (; i < inputs.size(); ++i) check(hn::Set(d, inputs[i]));
  return {hn::AllTrue(d, are_small), hn::AllTrue(d, decay)};
}

/// Calls `body` with the exponential function, which is a third quicker for arguments in range.
template <typename D, typename Body>
HWY_INLINE void with_exp(D d, bool are_in_range, const Body& body) {
  if (are_in_range) {
    body([&](hn::Vec<D> x) HWY_ATTR { return core::HWY_NAMESPACE::exp_in_range(d, x); });
  } else {
    body([&](hn::Vec<D> x) HWY_ATTR { return exp(d, x); });
  }
}

/// Replaces `count` sums by their exponentials, and stores those in `results` too.
template <typename T>
HWY_NOINLINE void exponentiate(Real<T>* sums, int count, bool are_in_range, T* results) {
  const hn::ScalableTag<Real<T>> d;
  with_exp(d, are_in_range, [&](const auto& exponential) HWY_ATTR {
    for (int first = 0; first < count; first += kBand) {
      store_results(results + first, [&](int i) HWY_ATTR {
        const auto values = exponential(hn::Load(d, sums + first + i));
        hn::Store(values, d, sums + first + i);
        return values;
      });
    }
  });
}

template <typename T>
constexpr T one() {
  if constexpr (sizeof(T) == 2) {
    return std::bit_cast<T>(std::uint16_t{std::is_same_v<T, Float16> ? 0x3C00 : 0x3F80});
  } else {
    return 1;
  }
}

/// Writes `kWidth` entries or more of a triangle's `row`: its results, a 1, and zeros.
template <int kWidth, bool kStreams = false, typename T>
HWY_INLINE void unpack_row(const T* packed_row, int row, T* to) {
  using Bits = hwy::UnsignedFromSize<sizeof(T)>;
  // Each row loads these two arrays at its own offset, which lines their middle up with its
  // diagonal entry.
  static constexpr auto kMasks = [] {
    std::array<Bits, 2 * kSlack> masks{};
    for (int i = 0; i < kSlack; ++i) masks[i] = static_cast<Bits>(-1);
    return masks;
  }();
  static constexpr auto kDiagonal = [] {
    std::array<Bits, 2 * kSlack> diagonal{};
    diagonal[kSlack] = std::bit_cast<Bits>(one<T>());
    return diagonal;
  }();
  // Floats are loaded and stored as floats, because on the scalar target an integer access would
  // break strict aliasing.
  const hn::CappedTag<Bits, std::bit_floor(unsigned{kWidth})> du;
  using Lane = std::conditional_t<sizeof(T) == 2, Bits, T>;
  const hn::Rebind<Lane, decltype(du)> d;
  for (int i = 0; i < kWidth; i += hn::MaxLanes(du)) {
    const auto results =
        hn::BitCast(du, hn::LoadU(d, reinterpret_cast<const Lane*>(packed_row + i)));
    const auto bits = hn::Or(hn::And(results, hn::LoadU(du, &kMasks[kSlack - row + i])),
                             hn::LoadU(du, &kDiagonal[kSlack - row + i]));
    core::HWY_NAMESPACE::store<kStreams>(hn::BitCast(d, bits), d, reinterpret_cast<Lane*>(to + i));
  }
}

}  // namespace segbin::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
