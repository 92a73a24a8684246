// Regroups edges by their other ends. It uses a radix sort, because there may be far more possible
// ends than edges.
#include <algorithm>
#include <bit>
#include <utility>

#include "core/scratch.h"
#include "cpu/backend.h"
#include "cpu/grouped/counting_sort.h"

namespace segbin::cpu {
namespace {

using core::Range;

// Small enough that the cache lines which a pass is writing to stay in the core's cache.
constexpr int kMaxDigitBits = 11;

struct Item {
  std::uint32_t neighbour;
  std::uint32_t entry;
};

/// Sorts the entries stably by neighbour, in scratch memory that it reserves.
class NeighbourSort {
 public:
  NeighbourSort(const core::Edges& edges, std::int64_t others, core::Threads threads,
                core::ScratchLayout& layout)
      : neighbours_(edges.neighbours),
        count_(edges.groups.entries().size),
        threads_(threads),
        bits_(std::bit_width(static_cast<std::uint64_t>(std::max<std::int64_t>(others - 1, 1)))),
        digit_bits_(core::ceil_div(bits_, core::ceil_div(bits_, kMaxDigitBits))),
        digits_(nullptr, DType::kInt32, {count_}),
        keys_{.ids = &digits_, .length = count_, .bins = std::int64_t{1} << digit_bits_},
        sort_(keys_, threads, layout),
        digits_at_(layout.reserve(count_ * sizeof(std::uint32_t))),
        items_at_(layout.reserve(2 * count_ * sizeof(Item))) {}

  const Item* run(const core::Scratch& scratch) {
    digits_ = {scratch.at<void>(digits_at_), DType::kInt32, {count_}};
    Item* sorted = scratch.at<Item>(items_at_);
    Item* spare = sorted + count_;
    pass(scratch, 0, sorted, [neighbours = neighbours_](std::int64_t entry) {
      return Item{neighbours[entry], static_cast<std::uint32_t>(entry)};
    });
    for (std::int64_t shift = digit_bits_; shift < bits_; shift += digit_bits_) {
      std::swap(sorted, spare);
      pass(scratch, shift, sorted, [spare](std::int64_t i) { return spare[i]; });
    }
    return sorted;
  }

 private:
  template <typename ItemAt>
  void pass(const core::Scratch& scratch, std::int64_t shift, Item* to, const ItemAt& item) const {
    auto* const digits = scratch.at<std::uint32_t>(digits_at_);
    const auto mask = static_cast<std::uint32_t>(keys_.bins - 1);
    core::parallel_runs(threads_.for_work(0.5 * count_), count_, [=](Range run, int /*worker*/) {
      for (std::int64_t i = run.first; i < run.end(); ++i) {
        digits[i] = item(i).neighbour >> shift & mask;
      }
    });
    sort_.run(
        scratch,
        [](Range /*block*/, const Entries& entries, std::uint32_t* counts) {
          for (std::int64_t i = 0; i < entries.count; ++i) ++counts[entries.slots[i]];
        },
        [&](Range block, const Entries& entries, std::uint32_t* next) {
          grouped::place_entries(entries, next, to,
                                 [&](std::int64_t i) { return item(block.first + i); });
        });
  }

  const std::uint32_t* neighbours_;
  std::int64_t count_;
  core::Threads threads_;
  std::int64_t bits_;
  std::int64_t digit_bits_;
  TensorView digits_;
  Keys keys_;
  grouped::CountingSort sort_;
  std::int64_t digits_at_;
  std::int64_t items_at_;
};

/// Gives each neighbour that occurs a group. Returns their number.
std::int64_t find_used(const Item* items, std::int64_t count, std::uint32_t* starts,
                       std::uint32_t* used) {
  std::int64_t groups = 0;
  for (std::int64_t i = 0; i < count; ++i) {  // With no branch, as most groups are very short.
    starts[groups] = static_cast<std::uint32_t>(i);
    used[groups] = items[i].neighbour;
    groups += static_cast<std::int64_t>(i == 0 || items[i].neighbour != items[i - 1].neighbour);
  }
  starts[groups] = static_cast<std::uint32_t>(count);
  return groups;
}

void find_all(const Item* items, std::int64_t count, std::int64_t others, std::uint32_t* starts) {
  std::int64_t group = 0;
  for (std::int64_t i = 0; i < count; ++i) {
    while (group <= items[i].neighbour) starts[group++] = static_cast<std::uint32_t>(i);
  }
  std::fill(starts + group, starts + others + 1, static_cast<std::uint32_t>(count));
}

}  // namespace

std::int64_t reverse(std::string_view op, const core::Edges& edges, std::int64_t others,
                     const ReversedEdges& result, const Context& context) {
  const core::Threads threads(context);
  const core::Groups& groups = edges.groups;
  const std::int64_t count = groups.entries().size;
  core::ScratchLayout layout;
  NeighbourSort sort(edges, others, threads, layout);
  const std::int64_t owners_at = layout.reserve(count * sizeof(std::uint32_t));
  const core::Scratch scratch(op, layout.bytes(), context);

  const Item* const items = count > 0 ? sort.run(scratch) : nullptr;
  auto* const owners = scratch.at<std::uint32_t>(owners_at);
  core::parallel_runs(threads.for_work(count), groups.count, [&](Range run, int /*worker*/) {
    for (std::int64_t group = run.first; group < run.end(); ++group) {
      std::fill_n(owners + groups.starts[group], groups.size_of(group), group);
    }
  });
  core::parallel_runs(threads.for_work(count), count, [&](Range run, int /*worker*/) {
    for (std::int64_t i = run.first; i < run.end(); ++i) {
      result.order[i] = static_cast<std::uint32_t>(groups.row_of(items[i].entry));
      result.neighbours[i] = owners[items[i].entry];
    }
  });
  if (result.used != nullptr) return find_used(items, count, result.starts, result.used);
  find_all(items, count, others, result.starts);
  return others;
}

}  // namespace segbin::cpu
