// Each column keeps a float64 sum from its own start, so nothing is ever subtracted. The sums move
// down a band of rows at a time. A band's corner is its square block on the diagonal. An entry left
// of the corner is its column's sum at the top of the band, plus a lead that its whole row shares.
#include "cpu/exp_segsum/forward_kernels.h"

#include <algorithm>
#include <limits>
#include <span>

#include "core/memory.h"
#include "core/prefetch.h"
#include "core/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/exp_segsum/forward_kernels.cc"
#include <hwy/foreach_target.h>

#include "cpu/exp_segsum/triangles-inl.h"

HWY_BEFORE_NAMESPACE();
namespace segbin::cpu::HWY_NAMESPACE {
namespace {

using core::Range;

/// The sum of the inputs from a band's second row down to some row.
struct Lead {
  double rounded = 0;
  double error = 0;
};

/// The sums in a band's corner, which depend only on that band's inputs.
struct Corner {
  /// Sums the inputs `x` of the band's rows into a triangle. Unless the band is the last, it also
  /// reads the next band's first input.
  template <typename R>
  HWY_NOINLINE void sum(const double* x, R* packed) {
    Columns<R, kBand> columns;
    columns.pack(x, rows.size, packed, [&](int row) HWY_ATTR {
      leads[row].rounded = hn::GetLane(columns.sums[0].rounded);
      if constexpr (Sums<R>::kCompensated) leads[row].error = hn::GetLane(columns.sums[0].error);
    });
    if (is_last) return;
    columns.add(kBand, x[kBand]);
#pragma GCC unroll 16
    for (int i = 0; i < columns.kVectors; ++i) {
      hn::Store(columns.sums[i].rounded, Wide(), rounded + i * kLanes<double>);
      if constexpr (Sums<R>::kCompensated) {
        hn::Store(columns.sums[i].error, Wide(), errors + i * kLanes<double>);
      }
    }
  }

  HWY_ALIGN double rounded[kBand];  // The sums of its columns at the next band's first row.
  HWY_ALIGN double errors[kBand];
  Lead leads[kBand];
  Range rows;
  std::int64_t top;  // Its first row and column within the matrix.
  bool is_last;      // Whether no later band of the matrix is wanted.
  int packed_at;
};

/// The columns left of the corners, as the bands move down a matrix.
template <typename T>
class Bands {
 public:
  using R = Real<T>;

  /// A corner's exponentials, before and after they are narrowed.
  struct Triangle {
    /// The exponential of the lead of `row`.
    R factor(int row) const { return row == 0 ? 1 : exponentials[triangle_size(row)]; }

    const R* exponentials;
    const T* results;
  };

  /// `memory` has three arrays of `stride`.
  Bands(std::int64_t n, double* memory, std::int64_t stride)
      : n_(n),
        rounded_(memory),
        errors_(memory + stride),
        decays_(reinterpret_cast<R*>(memory + 2 * stride)) {}

  /// Moves to the band below `corner`.
  HWY_INLINE void pass(const Corner& corner) const {
    constexpr bool kCompensated = Sums<R>::kCompensated;
    const Lead lead{corner.rounded[0], kCompensated ? corner.errors[0] : 0};
    const std::int64_t top = corner.top;
    for (std::int64_t column = 0; column < top; column += kLanes<double>) {
      const Sums<R> sums = total(column, lead);
      hn::Store(sums.rounded, Wide(), rounded_ + column);
      if constexpr (kCompensated) hn::Store(sums.error, Wide(), errors_ + column);
    }
    for (int i = 0; i < kBand; i += kLanes<double>) {
      hn::Store(hn::Load(Wide(), corner.rounded + i), Wide(), rounded_ + top + i);
      if constexpr (kCompensated) {
        hn::Store(hn::Load(Wide(), corner.errors + i), Wide(), errors_ + top + i);
      }
    }
  }

  /// Takes the exponentials of the columns left of `corner`. Needed before its band is written.
  HWY_INLINE void find_decays(const Corner& corner, const Extent& inputs) {
    const std::int64_t top = corner.top;
    has_plain_products_ = top == 0;
    if (top == 0) return;
    const hn::ScalableTag<R> d;
    const double last_lead = std::min(corner.leads[corner.rows.size - 1].rounded, 0.0);
    const auto least = hn::Set(d, static_cast<R>(ExpConstants<R>::kLeast + 1 - last_lead));
    R* const decays = decays_;
    auto grows = hn::FirstN(d, 0);
    auto are_normal = hn::Not(grows);
    for (std::int64_t column = 0; column < top; column += kLanes<R>) {
      const auto sums = values([&](int i) HWY_ATTR { return load(column + i); });
      grows = hn::Or(grows, hn::Gt(sums, hn::Zero(d)));
      are_normal = hn::And(are_normal, hn::Ge(sums, least));
      hn::Store(sums, d, decays + column);
    }
    only_decays_ = hn::AllFalse(d, grows);
    const bool are_in_range = only_decays_ && hn::AllTrue(d, are_normal);
    // If no input is positive, the last row's products are the least.
    has_plain_products_ = are_in_range && inputs.never_grows;
    // In a loop of their own, as the processor overlaps short chains better than long ones.
    with_exp(d, are_in_range, [&](const auto& exponential) HWY_ATTR {
      for (std::int64_t column = 0; column < top; column += kLanes<R>) {
        hn::Store(exponential(hn::Load(d, decays + column)), d, decays + column);
      }
    });
  }

  /// Whether `write_strips` can serve, and is the quicker.
  bool suits_strips() const {
    // Longer rows wait for memory, which serves them best in order.
    constexpr int kMaxColumns = sizeof(T) == 2 ? 128 : 192 / sizeof(T);
    return has_plain_products_ && kLanes<R> > 1 && n_ <= kMaxColumns;
  }

  /// As `write_rows` for the band's first `rows`, but in vertical strips of `kBand` columns,
  /// because short rows would spend more time on loop overhead than on entries. The rightmost strip
  /// may overrun into the next row, so the strips go from right to left and overwrite that.
  HWY_NOINLINE void write_strips(const Corner& corner, int rows, Triangle triangle, T* y) const {
    const hn::ScalableTag<R> d;
    const std::int64_t n = n_;
    const std::int64_t top = corner.top;
    std::int64_t ahead = kBand * n * sizeof(T) + 2048;
    const auto write_strip = [&](std::int64_t left, const auto& write) HWY_ATTR {
      T* to = y + left;
      // Prefetch the next band in memory order, since the strips' stores are not in that order.
      for (int i = 0; i < kBand * kBand; i += core::kCacheLineBytes / sizeof(T)) {
        __builtin_prefetch(core::address_ahead(y, ahead + i * sizeof(T)), 1, 2);
      }
      ahead += rows * kBand * sizeof(T);
#pragma GCC unroll 16
      for (int row = 0; row < kBand; ++row, to += n) {
        write(row, to);
        if (row + 1 == rows) break;
      }
    };
    for (std::int64_t left = (n - 1) / kBand * kBand; left > top; left -= kBand) {
      write_strip(left, [&](int /*row*/, T* to) HWY_ATTR {
        store_results(to, [&](int /*i*/) HWY_ATTR { return hn::Zero(d); });
      });
    }
    const auto write_corner = [&](int row, T* to) HWY_ATTR {
      unpack_row<kBand>(triangle.results + triangle_size(row), row, to);
    };
    write_strip(top, write_corner);
    for (std::int64_t left = top - kBand; left >= 0; left -= kBand) {
      hn::Vec<decltype(d)> decays[kBand / kLanes<R>];
      for (int i = 0; i < kBand; i += kLanes<R>) {
        decays[i / kLanes<R>] = hn::Load(d, decays_ + left + i);
      }
      write_strip(left, [&](int row, T* to) HWY_ATTR {
        const auto factor = hn::Set(d, triangle.factor(row));
        store_results(to, [&](int i) HWY_ATTR { return hn::Mul(decays[i / kLanes<R>], factor); });
      });
    }
  }

  /// Writes `rows` of a band to `y`. The last row overruns to the next multiple of `kBand` columns.
  template <bool kStreams>
  HWY_NOINLINE void write_rows(const Corner& corner, Range rows, Triangle triangle, T* y) const {
    const hn::ScalableTag<R> d;
    const std::int64_t n = n_;
    const std::int64_t top = corner.top;
    const R* const decays = decays_;
    const bool only_decays = only_decays_;
    const auto prepare = [](const T* to) {
      for (int i = 0; !kStreams && i < kBand; i += core::kCacheLineBytes / sizeof(T)) {
        core::prepare_to_write(to + i);
      }
    };
    const bool has_plain_products = has_plain_products_;
    for (int row = rows.first; row < rows.end(); ++row, y += n) {
      const auto write_left = [&](const auto& entries) HWY_ATTR {
        for (std::int64_t left = 0; left < top; left += kBand) {
          prepare(y + left);
          store_results<kStreams>(y + left, [&](int i) HWY_ATTR { return entries(left + i); });
        }
      };
      const auto factor = hn::Set(d, triangle.factor(row));
      if (has_plain_products) {
        write_left([&](std::int64_t column)
                       HWY_ATTR { return hn::Mul(hn::Load(d, decays + column), factor); });
      } else if (only_decays && corner.leads[row].rounded <= 0) {
        // Neither factor is above 1, so if one has underflowed, the product underflows too. Such
        // products are set to zero beforehand, as subnormal arithmetic is very slow.
        const auto least = hn::Set(d, std::numeric_limits<R>::min() / triangle.factor(row));
        write_left([&](std::int64_t column) HWY_ATTR {
          const auto decay = hn::Load(d, decays + column);
          return hn::Mul(hn::IfThenZeroElse(hn::Lt(decay, least), decay), factor);
        });
      } else {
        const Lead lead = corner.leads[row];
        write_left([&](std::int64_t column) HWY_ATTR {
          return exp(d, values([&](int i) HWY_ATTR { return total(column + i, lead); }));
        });
      }
      prepare(y + top);
      unpack_row<kBand, kStreams>(triangle.results + triangle_size(row), row, y + top);
      for (std::int64_t left = top + kBand; left < n; left += kBand) {
        prepare(y + left);
        store_results<kStreams>(y + left, [&](int /*i*/) HWY_ATTR { return hn::Zero(d); });
      }
    }
  }

 private:
  HWY_INLINE Sums<R> load(std::int64_t column) const {
    const Wide d;
    return {hn::Load(d, rounded_ + column),
            Sums<R>::kCompensated ? hn::Load(d, errors_ + column) : hn::Zero(d)};
  }

  HWY_INLINE Sums<R> total(std::int64_t column, Lead lead) const {
    const Wide d;
    Sums<R> sums = load(column);
    if constexpr (sums.kCompensated) sums.error = hn::Add(sums.error, hn::Set(d, lead.error));
    sums.add(hn::Set(d, lead.rounded));
    return sums;
  }

  /// A full vector of the values that `sums(i)` gives from lane `i` on.
  template <typename SumsAt>
  static HWY_INLINE auto values(const SumsAt& sums) {
    const auto lower = sums(0).value();
    if constexpr (kLanes<R> == kLanes<double>) {
      return lower;
    } else {
#if HWY_TARGET != HWY_SCALAR  // Which has one lane of each, and no Combine.
      return hn::Combine(hn::ScalableTag<R>(), sums(kLanes<double>).value(), lower);
#endif
    }
  }

  std::int64_t n_;
  double* rounded_;  // The sums of the columns left of the band, at its first row.
  double* errors_;
  R* decays_;                 // Their exponentials.
  bool only_decays_ = false;  // Whether none of them is above 1.
  // Whether each entry left of the corner is a product that cannot underflow.
  bool has_plain_products_ = false;
};

template <typename T>
void write_rows(const core::Elements& x, const core::MutableElements& y, std::int64_t n, Range rows,
                double* memory) {
  const std::int64_t stride = array_stride(n);
  T* const dense = static_cast<T*>(y.data());
  T* const row_buffer = reinterpret_cast<T*>(memory);
  Bands<T> bands(n, memory + stride, stride);
  // Unless `n` is a multiple of `kBand`, writing a row overruns into the next. This task's last row
  // then goes through the buffer.
  const bool spills = n % kBand != 0;
  const std::int64_t direct_end = y.is_dense() ? rows.end() - (spills ? 1 : 0) : 0;
  const bool streams =
      y.prefers_streaming() && !spills && core::is_aligned(y.data(), core::kCacheLineBytes);

  // Each step is done for several corners together, so that the processor has independent work
  // while one corner's results are pending.
  constexpr int kCorners = 8;
  Corner corners[kCorners];
  double buffer[kCorners * kBand + 1];
  HWY_ALIGN Real<T> sums[kCorners * triangle_size(kBand) + kSlack] = {};
  HWY_ALIGN T results[std::size(sums)] = {};

  std::int64_t top = 0;
  for (std::int64_t next = rows.first / n * n; next < rows.end();) {
    const Range inputs{next, std::min(std::ssize(buffer), rows.end() - next)};
    const double* const from = x.view(inputs, buffer);
    int count = 0;
    int packed = 0;
    for (; count < kCorners && next < rows.end(); ++count) {
      Corner& corner = corners[count];
      corner.rows = {next, std::min({std::int64_t{kBand}, n - top, rows.end() - next})};
      corner.top = top;
      corner.is_last = top + kBand >= n || corner.rows.end() == rows.end();
      corner.packed_at = packed;
      corner.sum(from + (next - inputs.first), sums + packed);
      next = corner.rows.end();
      top = corner.is_last ? 0 : top + kBand;
      if (next > rows.first) packed += triangle_size(corner.rows.size);
    }
    const Extent extent = extent_of<Real<T>>({from, from + inputs.size}, kBand);
    exponentiate(sums, packed, extent.is_in_range, results);

    for (const Corner& corner : std::span(corners, count)) {
      const typename Bands<T>::Triangle triangle{sums + corner.packed_at,
                                                 results + corner.packed_at};
      const std::int64_t first = std::max(corner.rows.first, rows.first);
      const std::int64_t end = corner.rows.end();
      if (first < end) bands.find_decays(corner, extent);
      if (const Range direct{first - corner.rows.first, std::min(end, direct_end) - first};
          direct.size > 0) {
        if (streams) {
          bands.template write_rows<true>(corner, direct, triangle, dense + first * n);
        } else if (direct.first == 0 && bands.suits_strips()) {
          bands.write_strips(corner, direct.size, triangle, dense + first * n);
        } else {
          bands.template write_rows<false>(corner, direct, triangle, dense + first * n);
        }
      }
      for (std::int64_t row = std::max(first, direct_end); row < end; ++row) {
        bands.template write_rows<false>(corner, {row - corner.rows.first, 1}, triangle,
                                         row_buffer);
        y.write({row * n, n}, row_buffer);
      }
      if (!corner.is_last) bands.pass(corner);
    }
  }
}

auto row_writer(DType dtype) {
  if (dtype == DType::kFloat16) return write_rows<Float16>;
  if (dtype == DType::kBFloat16) return write_rows<BFloat16>;
  return dtype == DType::kFloat32 ? write_rows<float> : write_rows<double>;
}

}  // namespace
}  // namespace segbin::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace segbin::cpu {

void write_rows(const core::Elements& x, const core::MutableElements& y, std::int64_t n,
                core::Range rows, double* memory) {
  SEGBIN_DISPATCH(row_writer)(y.dtype())(x, y, n, rows, memory);
}

}  // namespace segbin::cpu
#endif
