#include "segbin/bins.h"

#include <cmath>
#include <limits>
#include <new>
#include <vector>

#include "core/bin_edges.h"
#include "core/dtypes.h"
#include "core/elements.h"
#include "core/float_mode.h"
#include "ops/call.h"
#include "ops/sample.h"

namespace segbin {
namespace {

using ops::fail;

constexpr std::string_view kOp = "Bins";

/// Returns `make()`, which allocates memory for this many `edges`, or throws `kOutOfMemory`.
template <typename Make>
auto with_room_for(core::Int128 edges, const Make& make) {
  constexpr std::int64_t kMostBytesPerEdge = 32;
  try {
    if (edges <= std::numeric_limits<std::int32_t>::max() &&
        ops::could_fit(kOp, edges * kMostBytesPerEdge, Device())) {
      const core::StandardFloatMode mode;
      return make();
    }
  } catch (const std::bad_alloc&) {
    // Reported below.
  }
  fail(ErrorCode::kOutOfMemory, kOp, "cannot allocate ", edges - 1, " bins");
}

template <typename T>
std::vector<T> read_all(const TensorView& view) {
  std::vector<T> values(view.size());
  core::Elements(view).read({0, view.size()}, values.data());
  return values;
}

template <typename T>
void require_order(const std::vector<T>& edges) {
  for (std::size_t i = 0; i < edges.size(); ++i) {
    const Dims position{i};
    if (std::isnan(static_cast<double>(edges[i]))) {
      fail(ErrorCode::kInvalidValue, {kOp, "edges", &position}, "must not be NaN");
    }
    if (i == 0 || edges[i - 1] <= edges[i]) continue;
    fail(ErrorCode::kInvalidValue, {kOp, "edges", &position},
         "must not be below the edge before it, ", edges[i - 1], ", got ", edges[i]);
  }
}

/// The edges as integers, if they are too large for doubles to tell apart. Otherwise empty.
std::vector<core::Int128> exact_integers(const TensorView& edges,
                                         const std::vector<double>& rounded) {
  std::vector<core::Int128> integers;
  if (std::ranges::all_of(rounded, [](double edge) { return std::abs(edge) < 0x1p53; })) return {};
  core::visit_dtype<std::int64_t, std::uint64_t>(edges.dtype(), [&](auto type) {
    const auto values = read_all<typename decltype(type)::type>(edges);
    integers.assign(values.begin(), values.end());
  });
  return integers;
}

}  // namespace

Bins::Bins(const TensorView& edges) {
  const ops::Input input{"edges", &edges};
  ops::require_reals(kOp, input);
  if (edges.rank() != 1 || edges.size() == 0) {
    fail(ErrorCode::kInvalidShape, {kOp, "edges"}, "must be 1-D and not empty, got shape ",
         edges.shape());
  }
  ops::require_readable(kOp, {input}, {});
  prepared_ = with_room_for(edges.size(), [&] {
    std::vector<double> rounded = read_all<double>(edges);
    std::vector<core::Int128> integers = exact_integers(edges, rounded);
    integers.empty() ? require_order(rounded) : require_order(integers);
    return std::make_shared<core::BinEdges>(std::move(rounded), std::move(integers));
  });
}

Bins Bins::equal(std::int64_t count, double low, double high) {
  if (count < 1) fail(ErrorCode::kInvalidValue, {kOp, "count"}, "must be positive, got ", count);
  if (!(low < high) || !std::isfinite(high - low)) {
    fail(ErrorCode::kInvalidValue, kOp, "the range must be finite and not empty, got [", low, ", ",
         high, "]");
  }
  return with_room_for(core::Int128{count} + 1, [&] {
    const auto bins = static_cast<double>(count);
    const double step = (high - low) / bins;
    std::vector<double> edges(count + 1, high);
    for (std::int64_t k = 0; k < count; ++k) {
      const auto place = static_cast<double>(k);
      edges[k] = std::min((step > 0 ? place * step : place / bins * (high - low)) + low, high);
    }
    return Bins(edges);
  });
}

std::int64_t Bins::count() const noexcept { return prepared_->bins; }

std::span<const double> Bins::edges() const noexcept {
  return std::span(prepared_->edges).first(count() + 1);
}

}  // namespace segbin
