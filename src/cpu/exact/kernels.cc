#include "cpu/exact/kernels.h"

#include <bit>
#include <cmath>
#include <span>
#include <type_traits>
#include <utility>

#include "core/simd.h"
#include "reducers/reducer.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/exact/kernels.cc"
#include <hwy/foreach_target.h>

#include "cpu/rows/columns-inl.h"

HWY_BEFORE_NAMESPACE();
namespace segbin::cpu::exact::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using core::HWY_NAMESPACE::load_as;
using cpu::HWY_NAMESPACE::fetch_line;

template <typename T>
inline constexpr int kHalves = std::is_same_v<T, double> ? 2 : 1;

/// The bits of a float64 that make its upper half.
constexpr std::int64_t kUpperBits = -(std::int64_t{1} << 26);

/// The running sums of as many cells as `D` has lanes.
template <typename T, typename D>
struct Running {
  /// The two sums of a cell are `apart` elements from each other.
  HWY_INLINE Running(const double* sums, std::int64_t apart) {
    for (int k = 0; k < kHalves<T>; ++k) halves[k] = hn::LoadU(D(), sums + k * apart);
  }

  HWY_INLINE void store(double* sums, std::int64_t apart) const {
    for (int k = 0; k < kHalves<T>; ++k) hn::StoreU(halves[k], D(), sums + k * apart);
  }

  /// Returns whether no bit was lost. It is false for anything that is not finite.
  HWY_INLINE bool add(const T* elements) {
    const D d;
    const auto whole = load_as(d, elements);
    if constexpr (kHalves<T> == 1) {
      return hn::AllTrue(d, add_to(halves[0], whole));
    } else {
      const auto upper_bits = hn::Set(hn::RebindToSigned<D>(), kUpperBits);
      const auto upper = hn::And(whole, hn::BitCast(d, upper_bits));
      const auto is_upper_exact = add_to(halves[0], upper);
      return hn::AllTrue(d, hn::And(is_upper_exact, add_to(halves[1], hn::Sub(whole, upper))));
    }
  }

  /// Adds `term` to `sum`, and returns the lanes where that was exact. Subtracting the larger
  /// operand from a rounded sum is itself exact, so one of the two tests shows any error.
  static HWY_INLINE auto add_to(hn::Vec<D>& sum, hn::Vec<D> term) {
    const auto before = std::exchange(sum, hn::Add(sum, term));
    return hn::And(hn::Eq(hn::Sub(sum, before), term), hn::Eq(hn::Sub(sum, term), before));
  }

  hn::Vec<D> halves[kHalves<T>];
};

using OneLane = hn::CappedTag<double, 1>;

/// Adds to the running sums at `sums` if that loses nothing, and returns whether it did.
template <typename T, typename D>
HWY_INLINE bool try_to_add(D /*d*/, const T* elements, double* sums, std::int64_t apart) {
  Running<T, D> running(sums, apart);
  if (HWY_UNLIKELY(!running.add(elements))) return false;
  running.store(sums, apart);
  return true;
}

template <typename T>
HWY_NOINLINE void add_one_by_one(const T* elements, std::int64_t slot, core::Range columns,
                                 Cells& cells) {
  for (std::int64_t column = columns.first; column < columns.end(); ++column, ++elements) {
    if (try_to_add(OneLane(), elements, cells.sum(slot, column), cells.columns)) continue;
    cells.spill(slot, column, *elements);
  }
}

template <typename T>
HWY_FLATTEN void add_rows(const Terms terms, Cells& cells) {
  const PlainRows& rows = terms.rows;
  const std::int64_t apart = cells.columns;
  double* const origin = cells.sum(0, terms.columns.first);
  const std::int64_t ahead = cpu::HWY_NAMESPACE::rows_ahead<T>(terms.columns.size);
  for (std::int64_t i = 0; i < rows.list.count; ++i) {
    const T* const row = rows.row<T>(rows.list[i]);
    const T* const later_row = rows.row<T>(rows.list.later(i, ahead));
    const std::int64_t slot = terms.slots[i];
    double* const sums = origin + slot * kHalves<T> * apart;
    terms.next_keys.fetch(i);
    const auto add = [&](auto d, std::int64_t column) HWY_ATTR {
      if (try_to_add(d, row + column, sums + column, apart)) return;
      const auto lanes = static_cast<std::int64_t>(hn::Lanes(d));
      add_one_by_one(row + column, slot, {terms.columns.first + column, lanes}, cells);
    };
    cpu::HWY_NAMESPACE::for_each_vector<double>(terms.columns.size, add,
                                                [&](std::int64_t column)
                                                    HWY_ATTR { fetch_line(later_row + column); });
  }
}

/// A running sum of `slot` has been set to `before + term`. If that addition was inexact, this
/// spills what it lost into the slot's state.
HWY_NOINLINE void repair(double before, double term, std::int64_t slot, Cells& cells) {
  const double after = before + term;
  if (after - before == term && after - term == before) return;
  for (double& half : std::span(cells.sum(slot, 0), halves_of(cells.format))) {
    // Nothing is lost: every term added to a sum that is not finite is spilled below.
    if (!std::isfinite(half)) half = 0;
  }
  if (std::isfinite(after)) {
    const bool is_larger = std::abs(before) > std::abs(term);
    return cells.spill(slot, 0, is_larger ? term - (after - before) : before - (after - term));
  }
  cells.spill(slot, 0, term);
  if (std::isfinite(before)) cells.spill(slot, 0, before);
}

/// Writes each value as one double, or as its two halves.
template <typename T>
HWY_INLINE void split(const T* HWY_RESTRICT values, std::int64_t count,
                      double* HWY_RESTRICT halves) {
  for (std::int64_t i = 0; i < count; ++i) {
    if constexpr (kHalves<T> == 1) {
      halves[i] = values[i];
    } else {
      const auto upper = std::bit_cast<double>(std::bit_cast<std::int64_t>(values[i]) & kUpperBits);
      const double lower = values[i] - upper;
      const std::int64_t is_finite = reducers::mask_of<double>(!std::isnan(lower));
      halves[2 * i] = reducers::pick(is_finite, upper, values[i]);
      halves[2 * i + 1] = reducers::pick(is_finite, lower, 0.0);
    }
  }
}

/// For cells of one column and contiguous `values`. The additions go to scattered slots and cannot
/// be vectorised. The checks that they were exact can, so those run afterwards.
template <typename T>
void add_column(const Terms terms, const T* values, Cells& cells) {
  constexpr int kStretch = 128;
  constexpr int kBatch = 8;
  const hn::ScalableTag<double> d;
  constexpr int kLanes = core::HWY_NAMESPACE::kLanes<double>;
  double* const sums = cells.sums;
  for (const core::Range some : core::Chunks({0, terms.rows.list.count}, kStretch)) {
    HWY_ALIGN double halves[kHalves<T> * kStretch];
    HWY_ALIGN double before[kHalves<T> * kStretch];
    split(values + some.first, some.size, halves);
    const std::uint32_t* const slots = terms.slots + some.first;
    const auto add = [&](std::int64_t i, std::int64_t slot) HWY_ATTR {
      const hn::CappedTag<double, kHalves<T>> both;
      for (int k = 0; k < kHalves<T>; k += static_cast<int>(hn::Lanes(both))) {
        const auto sum = hn::LoadU(both, sums + slot * kHalves<T> + k);
        hn::Store(sum, both, before + i * kHalves<T> + k);
        hn::StoreU(hn::Add(sum, hn::Load(both, halves + i * kHalves<T> + k)), both,
                   sums + slot * kHalves<T> + k);
      }
    };
    std::int64_t i = 0;
    for (; i + kBatch <= some.size; i += kBatch) {
      terms.next_keys.fetch(some.first + i);
      terms.next_rows.fetch(some.first + i);
      // A load that follows a store may have to wait for that store's address.
      std::uint32_t batch[kBatch];
      for (int k = 0; k < kBatch; ++k) batch[k] = slots[i + k];
#pragma GCC unroll 8
      for (int k = 0; k < kBatch; ++k) add(i + k, batch[k]);
    }
    for (; i < some.size; ++i) add(i, slots[i]);

    const std::int64_t count = kHalves<T> * some.size;
    for (i = 0; i < count; i += 2 * kLanes) {
      const auto is_exact = [&](std::int64_t at) HWY_ATTR {
        auto sum = hn::Load(d, before + at);
        return Running<T, hn::ScalableTag<double>>::add_to(sum, hn::Load(d, halves + at));
      };
      if (HWY_LIKELY(i + 2 * kLanes <= count &&
                     hn::AllTrue(d, hn::And(is_exact(i), is_exact(i + kLanes)))))
        continue;
      for (std::int64_t k = i; k < std::min<std::int64_t>(i + 2 * kLanes, count); ++k) {
        repair(before[k], halves[k], slots[k / kHalves<T>], cells);
      }
    }
  }
}

/// As `add_column`, for rows that mostly share a slot with the row before, so that each addition
/// would wait for the last. Order does not affect an exact sum, so a stretch of one slot is summed
/// in vectors.
template <typename T>
void add_runs(Terms terms, const T* values, Cells& cells) {
  using D = hn::ScalableTag<double>;
  constexpr int kLanes = core::HWY_NAMESPACE::kLanes<double>;
  constexpr std::int64_t kStretch = 64;
  const std::uint32_t* const slots = terms.slots;
  const core::Lookahead next_keys = std::exchange(terms.next_keys, {});
  const core::Lookahead next_rows = std::exchange(terms.next_rows, {});
  const auto add_stretch = [&](std::int64_t first) HWY_ATTR {
    std::uint32_t differences = 0;
    for (std::int64_t i = 0; i < kStretch; ++i) differences |= slots[first + i] ^ slots[first];
    if (differences != 0) return false;
    double lanes[kHalves<T> * kLanes] = {};
    Running<T, D> stretch(lanes, kLanes);
    bool is_exact = true;
    for (std::int64_t i = 0; i < kStretch; i += kLanes) is_exact &= stretch.add(values + first + i);
    stretch.store(lanes, kLanes);
    double* const sums = cells.sum(slots[first], 0);
    Running<T, OneLane> total(sums, 1);
    for (int k = 0; k < kHalves<T> * kLanes; ++k) {
      const auto lane = hn::LoadU(OneLane(), lanes + k);
      is_exact &= hn::AllTrue(OneLane(), total.add_to(total.halves[k / kLanes], lane));
    }
    if (is_exact) total.store(sums, 1);
    return is_exact;
  };
  for (const core::Range some : core::Chunks({0, terms.rows.list.count}, kStretch)) {
    next_keys.fetch(some);
    next_rows.fetch(some);
    if (some.size == kStretch && add_stretch(some.first)) continue;
    terms.slots = slots + some.first;
    terms.rows.list.count = some.size;
    add_column(terms, values + some.first, cells);
  }
}

template <typename T>
void add(const Terms& terms, Cells& cells) {
  const PlainRows& rows = terms.rows;
  if (cells.columns > 1 || rows.list.numbers != nullptr || rows.stride != 1) {
    return add_rows<T>(terms, cells);
  }
  (terms.has_long_runs ? add_runs<T> : add_column<T>)(terms, rows.row<T>(rows.list.first), cells);
}

void add_terms(const Terms& terms, Cells& cells) {
  cells.format.is_wide() ? add<double>(terms, cells) : add<float>(terms, cells);
}

}  // namespace
}  // namespace segbin::cpu::exact::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace segbin::cpu::exact {

[[gnu::noinline]] void Cells::spill(std::int64_t slot, std::int64_t column, double element) {
  if (!std::exchange(has_states, true)) std::fill_n(states, size() * format.fields(), 0);
  std::uint64_t* const own = state(slot, column);
  reducers::add_exactly(format, own, element);
  for (int half = 0; half < halves_of(format); ++half) {
    reducers::add_exactly(format, own, std::exchange(sum(slot, column)[half * columns], 0));
  }
}

void add_terms(const Terms& terms, Cells& cells) { SEGBIN_DISPATCH(add_terms)(terms, cells); }

}  // namespace segbin::cpu::exact
#endif
