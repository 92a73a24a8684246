#include "cpu/keys/key_reader.h"

#include <algorithm>
#include <array>
#include <limits>
#include <mutex>
#include <numeric>
#include <span>
#include <utility>

#include "cpu/backend.h"
#include "cpu/keys/bin_ids.h"

namespace segbin::cpu {
namespace {

using core::Range;

constexpr double kNanosecondsPerIdRead = 0.25;
constexpr std::int64_t kFewKeys = 2 * kBlockKeys;  // Too few to be worth sampling for runs.

/// uint64 ids are read as int64: those that turn negative were out of range before as well.
const std::int64_t* view_64_bits(const core::Elements& ids, Range block, std::int64_t* buffer) {
  return size_of(ids.dtype()) == 8 ? ids.view_bits(block, buffer) : ids.view(block, buffer);
}

}  // namespace

bool Entries::has_long_runs() const {
  constexpr std::int64_t kSamples = 8;
  constexpr std::int64_t kSpan = 4;
  const std::int64_t step = count / kSamples;
  if (step <= 2 * kSpan) return false;
  int runs = 0;
  for (const std::uint32_t* at = slots; at < slots + kSamples * step; at += step) {
    runs += static_cast<int>(at[0] == at[kSpan / 2]) & static_cast<int>(at[0] == at[kSpan]);
  }
  return runs > kSamples / 2;
}

std::optional<std::uint32_t> Entries::common_slot(double share) const {
  constexpr std::int64_t kCandidates = 8;
  constexpr std::int64_t kSample = 96;
  if (count < kBlockKeys) return std::nullopt;
  const auto least = static_cast<std::int64_t>(share * kSample);
  for (const std::uint32_t slot : std::span(slots + kSample, kCandidates)) {
    if (std::count(slots, slots + kSample, slot) >= least) return slot;
  }
  return std::nullopt;
}

void Entries::fetch_slots(const void* table, std::int64_t slot_bytes) const {
  if (slot_bytes > 16 || slot_count * slot_bytes <= core::tuning().core_cache_bytes) return;
  for (std::int64_t i = 0; i < count; ++i) {
    __builtin_prefetch(core::address_ahead(table, slots[i] * slot_bytes), 1);
  }
}

void Entries::list_all(std::int64_t size, std::uint32_t missing, std::uint32_t* all) const {
  if (positions == nullptr) return static_cast<void>(std::copy_n(slots, size, all));
  std::fill_n(all, size, missing);
  for (std::int64_t i = 0; i < count; ++i) all[positions[i]] = slots[i];
}

KeyReader::KeyReader(const Keys& keys) : keys_(keys) {
  if (keys.ids != nullptr) ids_.emplace(*keys.ids);
  if (keys.mask != nullptr) companion_.emplace(*keys.mask);
  if (keys.pairs != nullptr) companion_.emplace(keys.pairs->second);
  if (keys.rows() <= kFewKeys && has_plain_ids()) plain_blocks_ = kFewKeys / kBlockKeys;
}

bool KeyReader::has_plain_ids() const {
  return ids_ && !companion_ && keys_.binned.empty() && ids_->is_dense() &&
         bytes_per_key(keys_) >= 4;
}

IdBlock KeyReader::load_pairs(Range block, const core::Elements& first) {
  std::int64_t first_buffer[kBlockKeys];
  std::int64_t second_buffer[kBlockKeys];
  std::optional<std::int64_t> ignore = keys_.pairs->ignore;
  if (ignore && *ignore < 0 && first.dtype() == DType::kUInt64) ignore.reset();
  combine_pairs(view_64_bits(first, block, first_buffer),
                view_64_bits(*companion_, block, second_buffer), block.size, keys_.pairs->classes,
                ignore.value_or(0), wide_ids_, kept_);
  return {.wide = wide_ids_, .kept = ignore ? kept_ : nullptr, .count = block.size};
}

IdBlock KeyReader::load_bins(Range block, bool needs_64_bits) {
  if (needs_64_bits) {
    read_bin_ids(keys_.binned, block, wide_ids_);
    return {.wide = wide_ids_, .count = block.size};
  }
  read_bin_ids(keys_.binned, block, narrow_ids_);
  return {.narrow = narrow_ids_, .count = block.size};
}

IdBlock KeyReader::load_offsets(Range block, const core::Groups& groups) {
  // Rows before the first offset get -1, and those after the last get the number of groups.
  const std::uint32_t* const starts = groups.starts;
  const std::uint32_t* const last = starts + groups.count;
  std::int64_t next = 0;
  for (std::int64_t row = block.first; row < block.end(); ++next) {
    if (starts + next <= last && starts[next] <= row) {  // Skip any number of empty groups.
      next = std::upper_bound(starts + next, last + 1, row) - starts;
    }
    const std::int64_t end =
        next > groups.count ? block.end() : std::min<std::int64_t>(starts[next], block.end());
    std::fill_n(narrow_ids_ + (row - block.first), end - row, next - 1);
    row = end;
  }
  return {.narrow = narrow_ids_, .count = block.size};
}

IdBlock KeyReader::load(Range block, bool needs_64_bits) {
  if (!ids_) return load_offsets(block, *keys_.groups);
  if (keys_.pairs != nullptr) return load_pairs(block, *ids_);
  IdBlock loaded{.count = block.size};
  const DType dtype = ids_->dtype();
  if (!keys_.binned.empty()) {
    loaded = load_bins(block, needs_64_bits);
  } else if (needs_64_bits || size_of(dtype) == 8 || dtype == DType::kUInt32) {
    loaded.wide = view_64_bits(*ids_, block, wide_ids_);
  } else {
    loaded.narrow = ids_->view(block, narrow_ids_);
  }
  if (companion_) loaded.kept = companion_->view_bits(block, kept_);
  return loaded;
}

Entries KeyReader::select(Range block, Range window) {
  alignas(core::kCacheLineBytes) static constexpr auto kPositions = [] {
    std::array<std::uint32_t, kBlockKeys> positions{};
    std::iota(positions.begin(), positions.end(), 0);
    return positions;
  }();
  return select_labelled(block, window, kPositions.data());
}

Entries KeyReader::select_with_values(Range block, Range window, const void*& values) {
  Entries entries = select_labelled(block, window, values);
  if (entries.positions != nullptr) values = std::exchange(entries.positions, nullptr);
  return entries;
}

void KeyReader::look_at(const Entries& entries, Range block) {
  constexpr int kBlocksBetweenLooks = 32;
  plain_blocks_ = 0;
  if (!has_plain_ids() || entries.count < block.size || entries.has_long_runs()) return;
  plain_blocks_ = kBlocksBetweenLooks;
  common_slot_ = entries.common_slot(1.0 / 3);
}

Entries KeyReader::select_any(Range block) {
  Entries entries = select(block, {0, keys_.bins});
  if (keys_.batches == 1) return entries;
  std::int64_t batch = block.first / keys_.length;
  std::int64_t batch_end = (batch + 1) * keys_.length - block.first;
  for (std::int64_t i = 0; i < entries.count; ++i) {
    for (; entries.position(i) >= batch_end; batch_end += keys_.length) ++batch;
    slots_[i] = entries.slots[i] + static_cast<std::uint32_t>(batch * keys_.bins);
  }
  entries.slots = slots_;
  entries.slot_count = keys_.slots();
  return entries;
}

Entries KeyReader::select_labelled(Range block, Range window, const void* labels) {
  if (block.first >= keys_.rows()) block.first %= keys_.rows();
  const IdBlock loaded = load(block, keys_.bins > std::numeric_limits<std::int32_t>::max());
  const auto next_keys = [&](std::int64_t steps) {
    return ids_ ? Lookahead(*ids_, block, steps) : Lookahead();
  };
  // Most inputs have no id outside the window, and a test for just that is quicker.
  if (expects_all_inside_ && loaded.kept == nullptr && window.first >= 0) {
    if (const std::uint32_t* slots = slots_if_all_inside(loaded, window, slots_)) {
      return {slots, nullptr, block.size, window.size, next_keys(block.size)};
    }
  }
  const Selection selection =
      select_slots(loaded, {window, keys_.bins, labels, slots_, positions_});
  saw_invalid_ |= selection.saw_invalid;
  saw_negative_ |= selection.saw_negative;
  expects_all_inside_ = selection.count == block.size;
  saw_outsider_ |= !expects_all_inside_;
  return {slots_, expects_all_inside_ ? nullptr : positions_, selection.count, window.size,
          next_keys(selection.count)};
}

core::Int128 KeyReader::largest(Range block) {
  return largest_kept(load(block, false), keys_.ids->dtype() == DType::kUInt64);
}

core::Outcome check_ids(const Keys& keys, core::Threads threads) {
  if (keys.out_of_range == OutOfRange::kDrop) return core::Outcome::kDone;
  const Range window{0, std::min(keys.bins, kMaxWindow)};
  const auto check = [&](Range run, int /*worker*/) {
    KeyReader reader(keys);
    for (const Range block : core::Chunks(run, kBlockKeys)) reader.select(block, window);
    return !reader.saw_bad_id();
  };
  threads = threads.for_work(keys.rows() * kNanosecondsPerIdRead);
  return core::parallel_runs(threads, keys.rows(), check) ? core::Outcome::kDone
                                                          : core::Outcome::kBadId;
}

core::Outcome check_ids(const Keys& keys, const Context& context) {
  return check_ids(keys, core::Threads(context));
}

core::Int128 largest_id(const TensorView& ids, const TensorView* mask, const Context& context) {
  const Keys keys{.ids = &ids, .length = ids.size(), .bins = 0, .mask = mask};
  const auto threads = core::Threads(context).for_work(ids.size() * kNanosecondsPerIdRead);
  core::Int128 largest = -1;
  std::mutex mutex;
  core::parallel_runs(threads, ids.size(), [&](Range run, int /*worker*/) {
    KeyReader reader(keys);
    core::Int128 in_run = -1;
    for (const Range block : core::Chunks(run, kBlockKeys)) {
      in_run = std::max(in_run, reader.largest(block));
    }
    const std::lock_guard lock(mutex);
    largest = std::max(largest, in_run);
  });
  return largest;
}

}  // namespace segbin::cpu
