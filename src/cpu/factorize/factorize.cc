// Takes the rows in rounds. All threads look a round's keys up in one dictionary, and then one
// thread adds those that were absent, in their order. So the ids do not depend on the threads, and
// no key is held twice.
#include <algorithm>
#include <array>
#include <new>
#include <span>

#include "core/elements.h"
#include "core/parallel.h"
#include "cpu/backend.h"
#include "cpu/factorize/dictionary.h"
#include "cpu/factorize/sort_keys.h"
#include "segbin/error.h"

namespace segbin::cpu {
namespace {

using core::Range;
using factorizing::Dictionary;
using factorizing::KeyList;

constexpr double kNanosecondsPerLookUp = 2;
constexpr std::int64_t kMostRoundBlocks = 2048;

/// The keys in blocks of plain rows.
class KeyRows {
 public:
  KeyRows(const TensorView& keys, std::int64_t width, int workers)
      : keys_(keys),
        columns_(width / size_of(keys.dtype())),
        block_rows_(std::clamp<std::int64_t>((16 << 10) / (width + 1), 1, factorizing::kBlockRows)),
        buffer_bytes_(keys_.is_dense() ? 0 : core::round_up(block_rows_ * width, 4096)),
        buffers_(workers * buffer_bytes_) {}

  std::int64_t block_rows() const { return block_rows_; }

  const std::byte* read(Range block, int worker) const {
    std::byte* const buffer = buffers_.data() + worker * buffer_bytes_;
    const Range elements{block.first * columns_, block.size * columns_};
    return columns_ == 0 ? buffer : keys_.view_bits(elements, buffer);
  }

 private:
  core::Elements keys_;
  std::int64_t columns_;
  std::int64_t block_rows_;
  std::int64_t buffer_bytes_;
  core::Buffer buffers_;
};

/// Returns false if the distinct keys are too many.
bool number_keys(const TensorView& keys, core::Threads threads, KeyList& distinct,
                 std::int64_t* ids) {
  const std::int64_t length = keys.shape()[0];
  const KeyRows rows(keys, distinct.width(), threads.count());
  const std::int64_t step = rows.block_rows();
  Dictionary dictionary(distinct);
  bool looks_up = false;
  for (Range round; round.end() < length;) {
    // Every occurrence of a key that is new in a round is left to the one thread that adds keys, so
    // rounds start short.
    const std::int64_t most = std::clamp<std::int64_t>(round.end() / step / 4, 1, kMostRoundBlocks);
    round = {round.end(), std::min(most * step, length - round.end())};
    const std::int64_t blocks = core::ceil_div(round.size, step);
    const auto block_at = [&](std::int64_t index) {
      return Range{round.first + index * step, std::min(step, round.size - index * step)};
    };

    std::array<bool, kMostRoundBlocks> is_done{};
    if (looks_up) {
      const auto some = threads.for_work(kNanosecondsPerLookUp * static_cast<double>(round.size));
      core::parallel_runs(some, blocks, [&](Range run, int worker) {
        for (std::int64_t index = run.first; index < run.end(); ++index) {
          const Range block = block_at(index);
          is_done[index] =
              dictionary.find(rows.read(block, worker), block.size, ids + block.first) == 0;
        }
      });
    }
    const std::int64_t known = distinct.size();
    for (std::int64_t index = 0; index < blocks; ++index) {
      if (is_done[index]) continue;
      const Range block = block_at(index);
      if (!looks_up) std::fill_n(ids + block.first, block.size, factorizing::kAbsent);
      if (!dictionary.add(rows.read(block, 0), block.size, ids + block.first)) return false;
    }
    looks_up = 2 * (distinct.size() - known) < round.size;
  }
  return true;
}

Tensor allocate_uniques(const TensorView& keys, std::int64_t count) {
  Dims shape = keys.shape();
  shape[0] = count;
  try {
    return {keys.dtype(), shape};
  } catch (const Error&) {
    throw std::bad_alloc();
  }
}

}  // namespace

std::optional<Tensor> factorize(const TensorView& keys, bool sort, std::int64_t* ids,
                                const Context& context) {
  const std::int64_t length = keys.shape()[0];
  if (length == 0) return allocate_uniques(keys, 0);
  const std::int64_t width = keys.size() / length * size_of(keys.dtype());
  const auto threads =
      core::Threads(context).for_work(kNanosecondsPerLookUp * static_cast<double>(length));
  KeyList distinct(width);
  if (!number_keys(keys, threads, distinct, ids)) return std::nullopt;

  std::vector<std::int32_t> ranks;
  if (sort) {
    ranks = factorizing::rank_keys(distinct, keys.dtype());
    core::parallel_runs(threads, length, [&](Range run, int /*worker*/) {
      for (std::int64_t& id : std::span(ids + run.first, run.size)) id = ranks[id];
    });
  }
  Tensor uniques = allocate_uniques(keys, distinct.size());
  auto* const bytes = static_cast<std::byte*>(uniques.data());
  for (const Range some : core::Chunks({0, distinct.size()}, sort ? 1 : distinct.page_keys())) {
    const std::int64_t place = sort ? ranks[some.first] : some.first;
    std::copy_n(distinct[some.first], some.size * width, bytes + place * width);
  }
  return uniques;
}

}  // namespace segbin::cpu
