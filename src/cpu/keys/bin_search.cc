#include "cpu/keys/bin_search.h"

#include <algorithm>
#include <limits>
#include <type_traits>
#include <variant>

#include "core/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/keys/bin_search.cc"
#include <hwy/foreach_target.h>

#include "core/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace segbin::cpu::HWY_NAMESPACE {
namespace {

using core::BinEdges;
using core::Range;
using core::HWY_NAMESPACE::kLanes;

/// Values are searched this many at a time. A value near an edge sends only its own stretch down
/// the slow path.
constexpr std::int64_t kStretch = 128;

/// A vector form of `Ruler::mark`, with the same rounding. The other loops here are left to the
/// compiler's vectoriser.
HWY_INLINE void find_marks(const double* values, std::int64_t count, const core::Ruler ruler,
                           std::int32_t* marks) {
  std::int64_t i = 0;
#if HWY_TARGET != HWY_SCALAR
  namespace hn = hwy::HWY_NAMESPACE;
  const hn::ScalableTag<double> d;
  const auto least = hn::Set(d, ruler.least);
  const auto rounder = hn::Set(d, core::Ruler::kRounder);
  const auto mark = [&](const double* at) HWY_ATTR {
    const auto scaled =
        hn::Mul(hn::Sub(hn::LoadU(d, at), hn::Set(d, ruler.origin)), hn::Set(d, ruler.scale));
    const auto raised = hn::IfThenElse(hn::Gt(scaled, least), scaled, least);
    const auto rounded = hn::Add(hn::Min(raised, hn::Set(d, ruler.most)), rounder);
    return hn::BitCast(hn::ScalableTag<std::int32_t>(), rounded);
  };
  const hn::ScalableTag<std::int32_t> d32;
  for (; i + kLanes<std::int32_t> <= count; i += kLanes<std::int32_t>) {
    hn::StoreU(hn::ConcatEven(d32, mark(values + i + kLanes<double>), mark(values + i)), d32,
               marks + i);
  }
#endif
  for (; i < count; ++i) marks[i] = ruler.mark(values[i]);
}

HWY_INLINE void search(const double* HWY_RESTRICT values, std::int64_t count, const BinEdges& bins,
                       const core::EvenSpacing& spacing, std::int32_t* HWY_RESTRICT found) {
  const auto [ruler, fraction_bits, guard] = spacing;
  find_marks(values, count, ruler, found);
  const std::int32_t fraction = (1 << fraction_bits) - 1;
  std::int32_t nearest = fraction;
  for (std::int64_t i = 0; i < count; ++i) {
    const std::int32_t mark = found[i] + guard;
    nearest = std::min(nearest, mark & fraction);
    found[i] = mark >> fraction_bits;
  }
  if (nearest > 2 * guard) return;

  // Each guess is the right bin, or the next.
  const double* const edges = bins.edges.data();
  const double last = edges[bins.bins];
  const std::int32_t last_bin = bins.bins - 1;
  for (std::int64_t i = 0; i < count; ++i) {
    const std::int32_t guess = std::min(std::max(found[i], 0), last_bin);
    const std::int32_t bin = guess - static_cast<std::int32_t>(values[i] < edges[guess]);
    found[i] = bin | (static_cast<std::int32_t>(values[i] <= last) - 1);
  }
}

HWY_INLINE void search(const double* HWY_RESTRICT values, std::int64_t count, const BinEdges& bins,
                       const core::UnevenSpacing& spacing, std::int32_t* HWY_RESTRICT found) {
  double magnitudes[kStretch];
  if (spacing.is_logarithmic) std::transform(values, values + count, magnitudes, core::magnitude);
  find_marks(spacing.is_logarithmic ? magnitudes : values, count, spacing.ruler, found);

  // From here on, `found` counts the edges that are not above the value.
  const std::int32_t* const edges_below = spacing.edges_below.data();
  const double* const edges = bins.edges.data();
  const auto finish_search = [&](auto steps) HWY_ATTR {
#pragma GCC unroll 4
    for (std::int64_t i = 0; i < count; ++i) {
      std::int64_t below = edges_below[found[i]];
      for (int step = steps - 1; step >= 0; --step) {
        const bool is_above = values[i] >= edges[below + (1 << step) - 1];
        below += std::int64_t{is_above} << step;
      }
      found[i] = static_cast<std::int32_t>(below);
    }
  };
  if (spacing.steps == 1) {
    finish_search(std::integral_constant<int, 1>());
  } else if (spacing.steps == 2) {
    finish_search(std::integral_constant<int, 2>());
  } else {
    finish_search(spacing.steps);
  }
  const std::int32_t size = bins.bins;
  const double last = edges[size];
  for (std::int64_t i = 0; i < count; ++i) {
    found[i] = (std::min(found[i], size) - 1) | (static_cast<std::int32_t>(values[i] <= last) - 1);
  }
}

template <typename Spacing>
void search_stretches(const double* values, std::int64_t count, const BinEdges& edges,
                      const Spacing& spacing, core::Lookahead ahead, std::int32_t* bins) {
  for (const Range stretch : core::Chunks({0, count}, kStretch)) {
    ahead.fetch(stretch);
    search(values + stretch.first, stretch.size, edges, spacing, bins + stretch.first);
  }
}

void search_bins(const double* values, std::int64_t count, const BinEdges& edges,
                 core::Lookahead ahead, std::int32_t* bins) {
  if (const auto* const even = std::get_if<core::EvenSpacing>(&edges.spacing)) {
    return search_stretches(values, count, edges, *even, ahead, bins);
  }
  search_stretches(values, count, edges, std::get<core::UnevenSpacing>(edges.spacing), ahead, bins);
}

template <typename Id>
void append(const std::int32_t* HWY_RESTRICT bins, std::int32_t size, std::int64_t count,
            Id* HWY_RESTRICT ids) {
  for (std::int64_t i = 0; i < count; ++i) {
    const Id bin = bins[i];
    const Id outside = (ids[i] | bin | (size - 1 - bin)) >> std::numeric_limits<Id>::digits;
    ids[i] = ((ids[i] & ~outside) * size + (bin & ~outside)) | outside;
  }
}

void append_narrow(const std::int32_t* bins, std::int32_t size, std::int64_t count,
                   std::int32_t* ids) {
  append(bins, size, count, ids);
}

void append_wide(const std::int32_t* bins, std::int32_t size, std::int64_t count,
                 std::int64_t* ids) {
  append(bins, size, count, ids);
}

}  // namespace
}  // namespace segbin::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace segbin::cpu {

void search_bins(const double* values, std::int64_t count, const core::BinEdges& edges,
                 core::Lookahead ahead, std::int32_t* bins) {
  SEGBIN_DISPATCH(search_bins)(values, count, edges, ahead, bins);
}

void append_bins(const std::int32_t* bins, std::int32_t size, std::int64_t count,
                 std::int32_t* ids) {
  SEGBIN_DISPATCH(append_narrow)(bins, size, count, ids);
}

void append_bins(const std::int32_t* bins, std::int32_t size, std::int64_t count,
                 std::int64_t* ids) {
  SEGBIN_DISPATCH(append_wide)(bins, size, count, ids);
}

}  // namespace segbin::cpu
#endif
