#include "cpu/keys/bin_ids.h"

#include <algorithm>
#include <type_traits>

#include "core/dtypes.h"
#include "cpu/backend.h"
#include "cpu/keys/bin_search.h"
#include "cpu/keys/key_reader.h"

namespace segbin::cpu {
namespace {

using core::Range;

/// Corrects the bins of 64-bit integers, which were searched as doubles. Rounding can make a value
/// equal to an edge above it, so a bin can be too high but never too low.
template <typename Integer>
void correct_rounding(const core::Elements& source, Range block,
                      std::span<const core::Int128> edges, std::int32_t* bins) {
  Integer buffer[kBlockKeys];
  const Integer* const values = source.view(block, buffer);
  for (std::int64_t i = 0; i < block.size; ++i) {
    if (bins[i] < 0) continue;
    if (values[i] > edges.back()) {
      bins[i] = -1;
    } else if (values[i] < edges[bins[i]]) {
      const auto above = std::ranges::upper_bound(edges.first(bins[i]), core::Int128{values[i]});
      bins[i] = static_cast<std::int32_t>(above - edges.begin() - 1);
    }
  }
}

void find_bins(const core::BinnedValues& binned, Range block, std::int32_t* bins) {
  const core::Elements source(*binned.values);
  alignas(core::kCacheLineBytes) double buffer[kBlockKeys];
  search_bins(source.view(block, buffer), block.size, *binned.edges,
              Lookahead(source, block, block.size), bins);
  if (binned.edges->integers.empty()) return;
  core::visit_dtype<std::int64_t, std::uint64_t>(source.dtype(), [&](auto type) {
    correct_rounding<typename decltype(type)::type>(source, block, binned.edges->integers, bins);
  });
}

}  // namespace

template <typename Id>
void read_bin_ids(std::span<const core::BinnedValues> binned, Range block, Id* ids) {
  if constexpr (std::is_same_v<Id, std::int32_t>) {
    if (binned.size() == 1) return find_bins(binned[0], block, ids);
  }
  std::fill_n(ids, block.size, 0);
  for (const core::BinnedValues& along : binned) {
    alignas(core::kCacheLineBytes) std::int32_t bins[kBlockKeys];
    find_bins(along, block, bins);
    append_bins(bins, along.edges->bins, block.size, ids);
  }
}

template void read_bin_ids(std::span<const core::BinnedValues>, Range, std::int32_t*);
template void read_bin_ids(std::span<const core::BinnedValues>, Range, std::int64_t*);

std::size_t scratch_bytes(const core::BinIdsProblem& /*problem*/, const Context& /*context*/) {
  return 0;
}

core::Outcome run(const core::BinIdsProblem& problem, const Context& context) {
  const core::MutableElements result(problem.result);
  const auto threads = core::Threads(context).for_work(2 * kNanosecondsPerBinFound * result.size());
  core::parallel_runs(threads, result.size(), [&](Range run, int /*worker*/) {
    for (const Range block : core::Chunks(run, kBlockKeys)) {
      std::int64_t ids[kBlockKeys];
      read_bin_ids({&problem.binned, 1}, block, ids);
      result.write(block, ids);
    }
  });
  return core::Outcome::kDone;
}

}  // namespace segbin::cpu
