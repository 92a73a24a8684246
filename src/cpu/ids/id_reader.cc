#include "cpu/ids/id_reader.h"

#include <algorithm>
#include <array>
#include <limits>
#include <mutex>
#include <numeric>
#include <utility>

#include "cpu/backend.h"

namespace segbin::cpu {
namespace {

using core::Range;

constexpr double kNanosecondsPerIdRead = 0.25;

/// uint64 ids are read as int64: those that turn negative were out of range before as well.
const std::int64_t* view_64_bits(const core::Elements& ids, Range block, std::int64_t* buffer) {
  return size_of(ids.dtype()) == 8 ? ids.view_bits(block, buffer) : ids.view(block, buffer);
}

}  // namespace

bool Entries::has_long_runs() const {
  constexpr std::int64_t kSamples = 8;
  constexpr std::int64_t kLongRun = 8;
  const std::int64_t step = count / kSamples;
  if (step <= kLongRun) return false;
  int runs = 0;
  for (const std::uint32_t* at = slots; at < slots + kSamples * step; at += step) {
    runs += static_cast<int>(at[0] == at[kLongRun / 2]) & static_cast<int>(at[0] == at[kLongRun]);
  }
  return runs >= kSamples - 1;
}

IdReader::IdReader(const Ids& ids) : ids_(ids) {
  if (ids.mask != nullptr) companion_.emplace(*ids.mask);
  if (ids.pairs != nullptr) companion_.emplace(ids.pairs->second);
}

IdBlock IdReader::load_pairs(Range block) {
  std::int64_t first_buffer[kBlockIds];
  std::int64_t second_buffer[kBlockIds];
  const std::int64_t* first = view_64_bits(ids_.values, block, first_buffer);
  const std::int64_t* second = view_64_bits(*companion_, block, second_buffer);
  std::optional<std::int64_t> ignore = ids_.pairs->ignore;
  if (ignore && *ignore < 0 && ids_.values.dtype() == DType::kUInt64) ignore.reset();
  combine_pairs(first, second, block.size, ids_.pairs->classes, ignore.value_or(0), wide_ids_,
                kept_);
  return {.wide = wide_ids_, .kept = ignore ? kept_ : nullptr, .count = block.size};
}

IdBlock IdReader::load(Range block, bool needs_64_bits) {
  if (ids_.pairs != nullptr) return load_pairs(block);
  IdBlock loaded{.count = block.size};
  const DType dtype = ids_.values.dtype();
  if (needs_64_bits || size_of(dtype) == 8 || dtype == DType::kUInt32) {
    loaded.wide = view_64_bits(ids_.values, block, wide_ids_);
  } else {
    loaded.narrow = ids_.values.view(block, narrow_ids_);
  }
  if (companion_) loaded.kept = companion_->view_bits(block, kept_);
  return loaded;
}

Entries IdReader::select(Range block, Range window) {
  alignas(core::kCacheLineBytes) static constexpr auto kPositions = [] {
    std::array<std::uint32_t, kBlockIds> positions{};
    std::iota(positions.begin(), positions.end(), 0);
    return positions;
  }();
  return select_labelled(block, window, kPositions.data());
}

Entries IdReader::select_with_values(Range block, Range window, const void*& values) {
  Entries entries = select_labelled(block, window, values);
  if (entries.positions != nullptr) values = std::exchange(entries.positions, nullptr);
  return entries;
}

Entries IdReader::select_labelled(Range block, Range window, const void* labels) {
  const IdBlock loaded = load(block, ids_.end > std::numeric_limits<std::int32_t>::max());
  // Most inputs have no stray id at all, and a test for just that is quicker.
  if (expects_all_inside_ && loaded.kept == nullptr && window.first >= 0) {
    if (const std::uint32_t* slots = slots_if_all_inside(loaded, window, slots_)) {
      return {slots, nullptr, block.size, window.size, Lookahead(ids_.values, block, block.size)};
    }
  }
  const Selection selection = select_slots(loaded, {window, ids_.end, labels, slots_, positions_});
  saw_invalid_ |= selection.saw_invalid;
  saw_negative_ |= selection.saw_negative;
  expects_all_inside_ = selection.count == block.size;
  return {slots_, expects_all_inside_ ? nullptr : positions_, selection.count, window.size,
          Lookahead(ids_.values, block, selection.count)};
}

core::Int128 IdReader::largest(Range block) {
  return largest_kept(load(block, false), ids_.values.dtype() == DType::kUInt64);
}

bool all_valid(const Ids& ids, core::Threads threads) {
  const std::int64_t count = ids.values.size();
  const Range window{0, std::min(ids.end, kMaxWindow)};
  const auto check = [&](Range run, int /*worker*/) {
    IdReader reader(ids);
    for (const Range block : core::Chunks(run, kBlockIds)) reader.select(block, window);
    return !reader.saw_invalid();
  };
  return core::parallel_runs(threads.for_work(count * kNanosecondsPerIdRead), count, check);
}

core::Int128 largest_id(const TensorView& ids, const TensorView* mask, const Context& context) {
  const Ids source{core::Elements(ids), 0, mask};
  const auto threads = core::Threads(context).for_work(ids.size() * kNanosecondsPerIdRead);
  core::Int128 largest = -1;
  std::mutex mutex;
  core::parallel_runs(threads, ids.size(), [&](Range run, int /*worker*/) {
    IdReader reader(source);
    core::Int128 in_run = -1;
    for (const Range block : core::Chunks(run, kBlockIds)) {
      in_run = std::max(in_run, reader.largest(block));
    }
    const std::lock_guard lock(mutex);
    largest = std::max(largest, in_run);
  });
  return largest;
}

}  // namespace segbin::cpu
