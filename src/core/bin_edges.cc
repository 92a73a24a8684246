#include "core/bin_edges.h"

#include <cmath>
#include <limits>
#include <optional>
#include <span>
#include <utility>

#include "segbin/bins.h"

namespace segbin::core {
namespace {

using Edges = std::span<const double>;

std::optional<EvenSpacing> even_spacing(Edges edges) {
  const auto bins = static_cast<std::int64_t>(edges.size() - 1);
  const int fraction_bits = 30 - static_cast<int>(std::bit_width(edges.size()));
  if (fraction_bits < 3) return std::nullopt;
  const std::int64_t unit = std::int64_t{1} << fraction_bits;
  const auto length = static_cast<double>(bins * unit);
  const double half = static_cast<double>(unit) / 2;
  const Ruler ruler{edges.front(), length / (edges.back() - edges.front()), -half, length + half};
  if (!std::isnormal(ruler.scale)) return std::nullopt;
  std::int64_t guard = 0;
  for (std::int64_t k = 0; k <= bins; ++k) {
    guard = std::max(guard, std::abs(ruler.mark(edges[k]) - k * unit));
  }
  if (4 * guard >= unit) return std::nullopt;
  return EvenSpacing{ruler, fraction_bits, static_cast<std::int32_t>(guard)};
}

std::int32_t mark_of(double edge, const UnevenSpacing& spacing) {
  return spacing.ruler.mark(spacing.is_logarithmic ? magnitude(edge) : edge);
}

/// Spreads `marks` marks over the finite edges, or over the positive ones on a logarithmic scale.
/// It leaves `edges_below` empty.
UnevenSpacing try_scale(Edges edges, bool is_logarithmic, std::int64_t marks) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  UnevenSpacing spacing{{0, 0, 0, static_cast<double>(marks - 1)}, is_logarithmic, 0};
  const auto first = std::ranges::upper_bound(edges, is_logarithmic ? 0 : -kInfinity);
  const auto end = std::ranges::lower_bound(edges, kInfinity);
  if (first < end) {
    const double low = is_logarithmic ? magnitude(*first) : *first;
    const double high = is_logarithmic ? magnitude(end[-1]) : end[-1];
    const double scale = spacing.ruler.most / (high - low);
    spacing.ruler.origin = low;
    spacing.ruler.scale = std::isnormal(scale) ? scale : 0;
  }
  std::uint64_t most_alike = 0;
  std::uint64_t alike = 0;
  std::int32_t last = -1;
  for (const double edge : edges) {
    const std::int32_t mark = mark_of(edge, spacing);
    alike = std::exchange(last, mark) == mark ? alike + 1 : 1;
    most_alike = std::max(most_alike, alike);
  }
  spacing.steps = static_cast<int>(std::bit_width(most_alike));
  return spacing;
}

UnevenSpacing uneven_spacing(Edges edges) {
  // Many marks for each edge shorten the search, as long as they fit the first-level cache.
  const std::int64_t count = std::ssize(edges);
  const std::int64_t marks = std::max(count, std::min<std::int64_t>(64 * count, 4096));
  UnevenSpacing linear = try_scale(edges, false, marks);
  UnevenSpacing logarithmic = try_scale(edges, true, marks);
  UnevenSpacing best = std::move(logarithmic.steps < linear.steps ? logarithmic : linear);
  best.edges_below.reserve(marks);
  for (std::int32_t k = 0; k < count; ++k) best.edges_below.resize(mark_of(edges[k], best) + 1, k);
  best.edges_below.resize(marks, static_cast<std::int32_t>(count));
  return best;
}

}  // namespace

const BinEdges& BinEdges::of(const Bins& bins) { return *bins.prepared_; }

BinEdges::BinEdges(std::vector<double> given, std::vector<Int128> given_integers)
    : bins(static_cast<std::int32_t>(given.size() - 1)),
      edges(std::move(given)),
      integers(std::move(given_integers)) {
  if (const std::optional<EvenSpacing> even = even_spacing(edges)) {
    spacing = *even;
    return;
  }
  const int steps = spacing.emplace<UnevenSpacing>(uneven_spacing(edges)).steps;
  edges.resize(edges.size() + (std::size_t{1} << (steps - 1)),
               std::numeric_limits<double>::quiet_NaN());
}

}  // namespace segbin::core
