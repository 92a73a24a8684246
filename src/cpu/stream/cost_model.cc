#include "cpu/stream/cost_model.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/isa.h"
#include "cpu/keys/bin_ids.h"

namespace segbin::cpu::stream {
namespace {

using core::StreamStrategy;

// Nanoseconds on one core of Ice Lake, fitted to `./dev bench sweep`.
constexpr double kPerTableByte = 0.08;  // To clear it and store it.
constexpr double kPerInputByte = 0.09;
constexpr double kPerIdSelected = 0.4;  // To find whether it is in a window, with AVX-512.
constexpr double kPerIdSelectedElsewhere = 0.7;
constexpr double kPickedRows = 1.25;  // How much longer an update takes with a row out of order.
constexpr double kPerTask = 100;
// The extra cost of an update that misses each cache, with as many misses in flight as the core
// allows.
constexpr double kPerFirstLevelMiss = 0.5;
constexpr double kPerCoreCacheMiss = 2.3;
constexpr double kPerSharedCacheMiss = 4;

/// Sizes are doubles, as their products may not fit 64 bits.
class CostModel {
 public:
  explicit CostModel(const Work& work)
      : traits_(work.accumulator.traits()),
        batches_(static_cast<double>(work.batches())),
        repeats_(static_cast<double>(work.repeats)),
        length_(static_cast<double>(work.keys.length)),
        id_bytes_(static_cast<double>(bytes_per_key(work.keys))),
        finding_(kNanosecondsPerBinFound * static_cast<double>(work.keys.binned.size())),
        table_bytes_(static_cast<double>(work.bins()) * static_cast<double>(traits_.slot_bytes)) {}

  /// Whether more windows would gain nothing from the cache.
  bool fits_cache(std::int64_t windows) const {
    return 2 * table_bytes_ / static_cast<double>(windows) <
           static_cast<double>(core::tuning().core_cache_bytes);
  }

  /// A quick estimate for one thread.
  double work() const {
    return batches_ *
           (length_ * (finding_ + traits_.nanoseconds_per_key) + table_bytes_ * per_table_byte(1));
  }

  double nanoseconds(std::int64_t parts, std::int64_t windows, int threads) const {
    const auto row_bytes = static_cast<double>(traits_.row_bytes);
    const double share = 1.0 / static_cast<double>(windows);
    const double window_bytes = table_bytes_ * share;
    // The lines around a row are read too, whether or not their rows are in the window.
    const double read_bytes =
        id_bytes_ + std::min(row_bytes, (row_bytes + 2 * core::kCacheLineBytes) * share);
    const double selecting =
        core::active_isa() == core::Isa::kAvx512 ? kPerIdSelected : kPerIdSelectedElsewhere;
    const double miss_cost =
        traits_.takes_plain_ids && windows == 1 ? core::tuning().prefetched_miss_cost : 1;
    const double update =
        traits_.nanoseconds_per_key + misses(window_bytes * hot_share()) * miss_cost;
    const double updating =
        finding_ + (windows > 1 ? selecting + share * update * kPickedRows : update);
    const double reading = read_bytes * per_input_byte(windows > 1 && threads > 1);
    // Reading and updating partly overlap in time.
    const double per_id = std::sqrt(reading * reading + updating * updating);
    // A table that outgrows the cache goes to memory and back before it is stored.
    const double spill = traits_.works_in_place || fits_cache(windows) ? 1 : 2;
    const double task = kPerTask + length_ / static_cast<double>(parts) * per_id +
                        window_bytes * per_table_byte(parts) * spill;
    const double merging = batches_ * static_cast<double>(parts - 1) * table_bytes_ * kPerTableByte;
    return std::ceil(batches_ * static_cast<double>(parts * windows) / threads) * task +
           merging / threads;
  }

  /// How many parts' tables the bound on scratch memory allows. All batches have theirs at once.
  double affordable_parts(int threads) const {
    return affordable_bytes(threads) /
           (table_bytes_ * (traits_.hot_bytes > 0 ? 1 + hot_share() : 1) +
            2 * core::kThreadGapBytes);
  }

  /// Whether a table for the whole result costs less than one more pass over the ids.
  bool has_cheap_table(int threads) const {
    // The tables of all the batches exist at once.
    if (batches_ > 1 && table_bytes_ > affordable_bytes(threads)) return false;
    return table_bytes_ * kPerTableByte < kPerTask + length_ * id_bytes_ * kPerInputByte / repeats_;
  }

 private:
  /// The scratch memory allowed for the tables of one batch. Panels share their ids, and up to half
  /// of the panels' columns may be padding.
  double affordable_bytes(int threads) const {
    const double row_bytes = static_cast<double>(traits_.row_bytes) / (repeats_ > 1 ? 2 : 1);
    return std::max(length_ * (id_bytes_ / repeats_ + row_bytes), 0x1p19 * threads / batches_);
  }

  double per_input_byte(bool is_shared) const {
    const core::Tuning& machine = core::tuning();
    const double bytes = batches_ * length_ * (id_bytes_ + static_cast<double>(traits_.row_bytes));
    const bool is_cached = 2 * bytes < static_cast<double>(machine.shared_cache_bytes);
    return kPerInputByte * (is_cached ? machine.cached_read_cost : 1) *
           (is_shared ? machine.shared_read_cost : 1);
  }

  double per_table_byte(std::int64_t parts) const {
    return traits_.works_in_place && traits_.resumes && parts == 1 ? 0 : kPerTableByte;
  }

  /// The size of the table that the updates go to, as a share of the whole one's.
  double hot_share() const {
    if (traits_.hot_bytes == 0) return 1;
    return static_cast<double>(traits_.hot_bytes) / static_cast<double>(traits_.slot_bytes);
  }

  double misses(double bytes) const {
    const auto beyond = [&](double cache_bytes) { return std::max(0.0, 1 - cache_bytes / bytes); };
    // The input streams through each cache too, and leaves the table only a part of it.
    return kPerFirstLevelMiss * beyond(32 << 10) +
           kPerCoreCacheMiss * beyond(0.6 * static_cast<double>(core::tuning().core_cache_bytes)) +
           kPerSharedCacheMiss *
               beyond(0.25 * static_cast<double>(core::tuning().shared_cache_bytes));
  }

  const Accumulator::Traits& traits_;
  double batches_;
  double repeats_;
  double length_;
  double id_bytes_;
  double finding_;  // The time to find a row's bins, which each window spends anew.
  double table_bytes_;
};

/// The number of parts that gives every thread equal work, or fewer if scratch memory requires.
std::int64_t most_parts(const Work& work, const CostModel& model, core::Threads threads) {
  if (core::tuning().stream_strategy == StreamStrategy::kTiles ||
      work.batches() >= threads.balanced_tasks()) {
    return 1;
  }
  const auto even = threads.count() / std::gcd<std::int64_t>(threads.count(), work.batches());
  return static_cast<std::int64_t>(
      std::clamp(model.affordable_parts(threads.count()), 1.0, static_cast<double>(even)));
}

void search(const Work& work, const CostModel& model, Cuts& best) {
  const int threads = best.threads.count();
  const auto& fixed_parts = work.accumulator.traits().parts;
  const bool is_forced = core::tuning().stream_strategy.has_value();
  double least = HUGE_VAL;
  for (std::int64_t parts = fixed_parts ? *fixed_parts : most_parts(work, model, best.threads);
       parts > 0; parts = fixed_parts || is_forced ? 0 : parts / 2) {
    const auto consider = [&](std::int64_t windows) {
      // The last panel's table is padded, so large tables must not all be held at once.
      const bool holds_most = parts == 1 && work.batches() <= (2 * threads - 1) / windows;
      if (work.repeats > 1 && holds_most && !model.fits_cache(windows)) return;
      const double nanoseconds = model.nanoseconds(parts, windows, threads);
      if (nanoseconds >= least) return;
      least = nanoseconds;
      best.parts = parts;
      best.windows = windows;
    };
    // With a strategy forced, every thread gets work whether or not that pays.
    const std::int64_t to_fill = threads / std::min<std::int64_t>(threads, work.batches() * parts);
    if (!is_forced) {
      for (std::int64_t windows = 1; windows < to_fill; windows *= 2) consider(windows);
    }
    for (std::int64_t windows = to_fill;; windows *= 2) {
      consider(windows);
      if (model.fits_cache(windows)) break;
    }
  }
}

}  // namespace

Cuts choose_cuts(const Work& work, core::Threads available) {
  const Accumulator::Traits& traits = work.accumulator.traits();
  const CostModel model(work);
  Cuts cuts{available.for_work(model.work()), StreamStrategy::kSplit, traits.parts.value_or(1), 1};
  if (cuts.threads.count() > 1 || !model.fits_cache(1)) search(work, model, cuts);
  if (cuts.parts > 1) return cuts;

  // Splitting checks ids and totals as it goes, where tiles need a pass of their own for each.
  const bool has_checks = work.keys.out_of_range == OutOfRange::kRaise || traits.may_overflow;
  cuts.strategy = core::tuning().stream_strategy.value_or(
      has_checks && model.has_cheap_table(cuts.threads.count()) ? StreamStrategy::kSplit
                                                                : StreamStrategy::kTiles);
  return cuts;
}

}  // namespace segbin::cpu::stream
