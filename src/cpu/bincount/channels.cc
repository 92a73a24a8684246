#include "cpu/bincount/channels.h"

#include <algorithm>
#include <mutex>
#include <numeric>

#include "core/dtypes.h"
#include "core/elements.h"
#include "core/parallel.h"
#include "cpu/tables/exact_totals.h"

namespace segbin::cpu {
namespace {

using core::Range;

constexpr std::int64_t kBlockBytes = 36 << 10;
constexpr std::int64_t kMostChannels = 512;
constexpr std::int64_t kMostPixels = std::int64_t{1} << 30;
constexpr double kNanosecondsPerValue = 0.35;

/// Views the ids as pixels: the last batch axis, which is the channels, moves to the end, and the
/// counted axes are put in memory order. Returns nothing if the channels are not contiguous, or if
/// the contiguous runs of pixels are short.
std::optional<TensorView> as_pixels(const core::Keys& keys) {
  const TensorView& ids = *keys.ids;
  const Dims& strides = ids.byte_strides();
  int channel_axis = 0;
  for (std::int64_t batches = ids.shape()[0]; batches < keys.batches;) {
    batches *= ids.shape()[++channel_axis];
  }
  const std::int64_t size = size_of(ids.dtype());
  if (strides[channel_axis] != size) return std::nullopt;

  int order[kMaxRank];
  int* const end = order + ids.rank();
  std::iota(order, end, 0);
  std::rotate(order + channel_axis, order + channel_axis + 1, end);
  std::sort(order + channel_axis, end - 1, [&](int a, int b) { return strides[a] > strides[b]; });
  Dims shape;
  Dims new_strides;
  for (const int axis : std::span(order, end)) {
    shape.push_back(ids.shape()[axis]);
    new_strides.push_back(strides[axis]);
  }
  const auto pixels =
      TensorView::from_byte_strides(ids.data(), ids.dtype(), shape, new_strides, ids.byte_order());
  constexpr std::int64_t kShortestRun = 32;  // In values. Shorter runs are slow to gather.
  if (core::Elements(pixels).axes()[0].size < kShortestRun) return std::nullopt;
  return pixels;
}

}  // namespace

std::optional<InterleavedChannels> InterleavedChannels::of(const core::BincountProblem& problem,
                                                           core::Threads threads) {
  const core::Keys& keys = problem.keys;
  if (keys.batches < 2 || keys.length < 1024 || problem.weights != nullptr || problem.is_binary ||
      keys.mask != nullptr || keys.pairs != nullptr || !keys.binned.empty() ||
      keys.fold != core::Fold::kNone) {
    return std::nullopt;
  }
  const DType dtype = keys.ids->dtype();
  const std::int64_t size = size_of(dtype);
  if (size > 2 || dtype == DType::kBool) return std::nullopt;
  const std::optional<TensorView> pixels = as_pixels(keys);
  if (!pixels || pixels->shape().back() > kMostChannels) return std::nullopt;

  // A negative value is counted as the unsigned value with the same bits. That is at least
  // `values`, so it falls outside the bins.
  const std::int64_t values = std::int64_t{1}
                              << (8 * size - (core::is_signed_integer(dtype) ? 1 : 0));
  ChannelCounter::Format format{pixels->shape().back(), size, std::min(keys.bins, values)};
  // The tables and the totals may each take half as much memory as the pixels that they count.
  const std::int64_t half_image = keys.length * format.channels * size / 2;
  if (format.bytes() > half_image || keys.bins > half_image / 8 / format.channels)
    return std::nullopt;
  const std::int64_t images = keys.batches / format.channels;
  threads = threads.for_work(kNanosecondsPerValue * static_cast<double>(keys.rows()))
                .at_most(images * (half_image / format.bytes()));
  format.has_pairs = size == 1 && ChannelCounter::can_pair(format.channels);
  format.has_pairs &= format.bytes() * core::ceil_div(threads.count(), images) <= half_image;
  return InterleavedChannels(problem, *pixels, format, threads);
}

InterleavedChannels::InterleavedChannels(const core::BincountProblem& problem,
                                         const TensorView& pixels,
                                         const ChannelCounter::Format& format,
                                         core::Threads threads)
    : problem_(problem),
      pixels_(pixels),
      format_(format),
      threads_(threads),
      parts_(std::max(core::ceil_div(threads.count(), problem.keys.batches / format.channels),
                      core::ceil_div(problem.keys.length, kMostPixels))),
      table_stride_(core::round_up(format.bytes(), core::kThreadGapBytes)) {
  layout_.reserve(core::Int128{problem.keys.slots()} * sizeof(std::int64_t));
  tables_at_ = layout_.reserve(core::Int128{threads.count()} * table_stride_);
}

core::Outcome InterleavedChannels::run(const core::Scratch& scratch) const {
  const core::Keys& keys = problem_.keys;
  const core::Elements values(pixels_);
  const std::int64_t channels = format_.channels;
  const std::int64_t most = kBlockBytes / (channels * format_.value_bytes);
  const std::int64_t step =
      most - (most > ChannelCounter::kPixelStep ? most % ChannelCounter::kPixelStep : 0);
  auto* const totals = scratch.at<std::int64_t>(0);
  std::fill_n(totals, keys.slots(), 0);

  std::mutex mutex;
  const auto count_part = [&](std::int64_t task, int worker) {
    const std::int64_t image = task / parts_;
    const Range part = Range{image * keys.length, keys.length}.part(task % parts_, parts_);
    ChannelCounter counter(format_, scratch.at<void>(tables_at_ + worker * table_stride_));
    alignas(core::kCacheLineBytes) std::byte buffer[kBlockBytes];
    for (const Range block : core::Chunks(part, step)) {
      const Range elements{block.first * channels, block.size * channels};
      counter.count(values.view(elements, values.dtype(), buffer), block.size);
    }
    std::unique_lock lock(mutex, std::defer_lock);
    if (parts_ > 1) lock.lock();
    return counter.add_to(totals + image * channels * keys.bins, keys.bins) ||
           keys.out_of_range == OutOfRange::kDrop;
  };
  if (!core::parallel_all(threads_, keys.batches / channels * parts_, count_part)) {
    return core::Outcome::kBadId;
  }

  const core::MutableElements result(problem_.result);
  const ExactTotals exact(result, problem_.accumulate);
  if (!exact.fits({0, keys.slots()}, totals)) return core::Outcome::kOverflow;
  exact.store({0, keys.slots()}, totals);
  return core::Outcome::kDone;
}

}  // namespace segbin::cpu
