#include "cpu/graph/edge_sums.h"

#include <cassert>
#include <cstdlib>
#include <cstring>

#include "core/tuning.h"

namespace segbin::cpu {
namespace {

using core::Range;
using reducers::AggregateProblem;

// Wider rows gained nothing on Ice Lake, as their sums and neighbours then miss the cache as well.
constexpr std::int64_t kMaxColumns = 2;

template <typename T, int kColumns>
void add_products(const AggregateProblem& problem, Range block, const Entries entries,
                  std::byte* table) {
  const auto* const rows = static_cast<const T*>(problem.data.data());
  const T* const weights = static_cast<const T*>(problem.weight->data()) + block.first;
  const std::uint32_t* const neighbours = problem.in_order->neighbours + block.first;
  for (std::int64_t i = 0; i < entries.count; ++i) {
    const std::int64_t edge = entries.position(i);
    const T* const row = rows + std::int64_t{neighbours[edge]} * kColumns;
    T* const sums = reinterpret_cast<T*>(table) + std::int64_t{entries.slots[i]} * kColumns;
    T totals[kColumns];
    for (int k = 0; k < kColumns; ++k) totals[k] = sums[k] + row[k] * weights[edge];
    std::memcpy(sums, totals, sizeof totals);
    entries.next_keys.fetch(i);
  }
}

/// Whether the weights of consecutive entries seem to lie in different cache lines.
bool has_scattered_weights(const core::Groups& groups) {
  constexpr std::int64_t kSamples = 16;
  const std::int64_t step = (groups.entries().size - 1) / kSamples;
  int far = 0;
  for (std::int64_t i = 0; step > 0 && i < kSamples * step; i += step) {
    far += static_cast<int>(std::abs(groups.row_of(i + 1) - groups.row_of(i)) > 16);
  }
  return far > kSamples / 2;
}

}  // namespace

bool EdgeSums::suits(const AggregateProblem& problem, core::Threads threads) {
  const auto is_plain = [&](const TensorView& view) {
    return view.dtype() == problem.reducer.working && view.is_dense();
  };
  if (!problem.in_order || problem.weight == nullptr || problem.width > kMaxColumns ||
      problem.reducer.reduce != Reduce::kSum || problem.divisors || problem.index != nullptr ||
      problem.weight->size() != problem.in_order->ends.size() || !is_plain(*problem.weight) ||
      !is_plain(problem.data) || !is_plain(*problem.outputs[0].view)) {
    return false;
  }
  if (core::tuning().engine) return core::tuning().engine == core::Engine::kStream;
  // Each thread reads every edge, and its share of the sums must stay in its cache.
  const std::int64_t cache_bytes = core::tuning().core_cache_bytes;
  const std::int64_t bytes = size_of(problem.reducer.working);
  return threads.count() <= 4 && problem.weight->size() * bytes > cache_bytes &&
         problem.outputs[0].view->size() * bytes < cache_bytes * threads.count() &&
         has_scattered_weights(problem.edges.groups);
}

EdgeSums::EdgeSums(const AggregateProblem& problem) : problem_(problem) {
  const std::int64_t bytes = size_of(problem.reducer.working);
  traits_ = {.slot_bytes = problem.width * bytes,
             .row_bytes = bytes + std::int64_t{sizeof(std::uint32_t)},
             .nanoseconds_per_key = 1.5,
             .parts = 1,
             .works_in_place = true};
}

std::byte* EdgeSums::result_table() const {
  return static_cast<std::byte*>(problem_.outputs[0].view->data());
}

void EdgeSums::start(Range slots, bool /*is_first_part*/, std::byte* table) const {
  std::memset(table, 0, slots.size * traits_.slot_bytes);
}

void EdgeSums::add(Range block, const Entries& entries, std::byte* table) const {
  static constexpr decltype(&add_products<float, 1>) kKernels[2][kMaxColumns] = {
      {add_products<float, 1>, add_products<float, 2>},
      {add_products<double, 1>, add_products<double, 2>}};
  const bool is_double = problem_.reducer.working == DType::kFloat64;
  kKernels[is_double ? 1 : 0][problem_.width - 1](problem_, block, entries, table);
}

void EdgeSums::merge(const std::byte* /*later*/, std::int64_t /*count*/,
                     std::byte* /*table*/) const {
  assert(false && "there is one part");
}

void EdgeSums::store(Range slots, const std::byte* table) const {
  std::memcpy(result_table() + slots.first * traits_.slot_bytes, table,
              slots.size * traits_.slot_bytes);
}

}  // namespace segbin::cpu
