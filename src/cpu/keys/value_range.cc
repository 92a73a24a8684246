#include <cmath>
#include <limits>
#include <mutex>
#include <type_traits>

#include "core/dtypes.h"
#include "core/float_mode.h"
#include "core/parallel.h"
#include "core/simd.h"
#include "cpu/backend.h"
#include "cpu/keys/key_reader.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/keys/value_range.cc"
#include <hwy/foreach_target.h>

#include "core/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace segbin::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

/// Widens `ends` to include `value`. A NaN is stored in `ends[1]`, and stays there.
template <typename T>
HWY_INLINE void include(T value, T* ends) {
  if (value < ends[0]) ends[0] = value;
  if (value > ends[1] || std::isnan(static_cast<double>(value))) ends[1] = value;
}

template <typename T>
void include_all(const T* values, std::int64_t count, T* ends) {
  constexpr int kLanes = core::HWY_NAMESPACE::kLanes<T>;
  const hn::ScalableTag<T> d;
  auto least = hn::Set(d, ends[0]);
  auto most = hn::Set(d, ends[1]);
  auto is_nan = hn::FirstN(d, 0);
  std::int64_t i = 0;
  for (; i + 2 * kLanes <= count; i += 2 * kLanes) {
    __builtin_prefetch(core::address_ahead(values + i, 2048));
    const auto first = hn::LoadU(d, values + i);
    const auto second = hn::LoadU(d, values + i + kLanes);
    least = hn::Min(least, hn::Min(first, second));
    most = hn::Max(most, hn::Max(first, second));
    if constexpr (std::is_floating_point_v<T>) {
      is_nan = hn::Or(is_nan, hn::Or(hn::IsNaN(first), hn::IsNaN(second)));
    }
  }
  for (; i < count; ++i) include(values[i], ends);
  T lanes[2 * kLanes];
  hn::StoreU(least, d, lanes);
  hn::StoreU(most, d, lanes + kLanes);
  for (const T lane : lanes) include(lane, ends);
  if (!hn::AllFalse(d, is_nan)) ends[1] = std::numeric_limits<T>::quiet_NaN();
}

void find_value_range(const core::Elements& source, const MutableTensorView& result,
                      core::Threads threads) {
  core::visit_dtype<double, std::int64_t, std::uint64_t>(result.dtype(), [&](auto type) HWY_ATTR {
    using T = typename decltype(type)::type;
    T* const ends = result.values<T>().data();
    const auto start = [&](std::int64_t first, T* own) {
      source.read({first, 1}, own);
      own[1] = own[0];
    };
    start(0, ends);
    std::mutex mutex;
    core::parallel_runs(threads, source.size(), [&](core::Range run, int /*worker*/) HWY_ATTR {
      T own[2];
      start(run.first, own);
      T buffer[kBlockKeys];
      for (const core::Range block : core::Chunks(run, kBlockKeys)) {
        include_all(source.view(block, buffer), block.size, own);
      }
      const std::lock_guard lock(mutex);
      for (const T end : own) include(end, ends);
    });
    if constexpr (std::is_floating_point_v<T>) {
      // Adding 0 turns -0 into 0. Otherwise the sign of a zero would depend on the threads.
      ends[0] = std::isnan(ends[1]) ? ends[1] : ends[0] + 0;
      ends[1] += 0;
    }
  });
}

}  // namespace
}  // namespace segbin::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace segbin::cpu {

void find_value_range(const TensorView& values, const MutableTensorView& ends,
                      const Context& context) {
  constexpr double kNanosecondsPerValue = 0.3;
  const core::StandardFloatMode mode;
  const auto threads = core::Threads(context).for_work(kNanosecondsPerValue * values.size());
  SEGBIN_DISPATCH(find_value_range)(core::Elements(values), ends, threads);
}

}  // namespace segbin::cpu
#endif
