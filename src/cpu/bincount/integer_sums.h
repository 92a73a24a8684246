// Sums of integer or bool weights. Only the totals need to fit the result, whatever the order of
// the additions.
#pragma once

#include <atomic>
#include <cstdint>
#include <limits>

#include "cpu/bincount/accumulators.h"

namespace segbin::cpu {

/// `Cell` has 64 or 128 bits. 128 bits hold any sum. 64 are faster, but the run gives `kOverflow`
/// if an intermediate sum does not fit, and the caller must then repeat it with 128.
template <typename Cell>
class IntegerSums final : public ExactAccumulator<Cell> {
 public:
  IntegerSums(const TensorView& weights, const core::MutableElements& result, bool accumulate,
              std::int64_t length)
      : ExactAccumulator<Cell>(result, accumulate, bound(weights, length)), weights_(weights) {
    auto& traits = this->traits_;
    traits.row_bytes = size_of(weights.dtype());
    traits.nanoseconds_per_key = 1;
    traits.takes_plain_ids = true;
    traits.may_overflow |= may_wrap(weights, length);
    traits.works_in_place &= !traits.may_overflow;
  }

  static bool may_wrap(const TensorView& weights, std::int64_t length) {
    return sizeof(Cell) == 8 && bound(weights, length) > std::numeric_limits<std::int64_t>::max();
  }

  bool has_wrapped() const { return has_wrapped_; }

  std::int64_t add_plain(core::Range block, const PlainIds& ids, std::byte* table) const override {
    return with_weights(block, [&](const auto* weights) {
      auto* const sums = reinterpret_cast<Cell*>(table);
      return for_each_inside(ids, {sums, sizeof(Cell), weights, sizeof *weights},
                             [=, add = adder()](std::uint64_t slot, std::int64_t row,
                                                int /*turn*/) { add(sums[slot], weights[row]); });
    });
  }

  void add(core::Range block, const Entries& entries, std::byte* table) const override {
    with_weights(block, [&](const auto* weights) {
      auto* const sums = reinterpret_cast<Cell*>(table);
      entries.fetch_slots(sums, sizeof(Cell));
      for (std::int64_t i = 0; i < entries.count; ++i) {
        adder()(sums[entries.slots[i]], weights[entries.position(i)]);
      }
    });
  }

  void merge(const std::byte* later, std::int64_t count, std::byte* table) const override {
    for (std::int64_t i = 0; i < count; ++i) {
      adder()(reinterpret_cast<Cell*>(table)[i], reinterpret_cast<const Cell*>(later)[i]);
    }
  }

  bool fits(core::Range slots, const std::byte* table) const override {
    return !has_wrapped_ && ExactAccumulator<Cell>::fits(slots, table);
  }

 private:
  static core::Int128 bound(const TensorView& weights, std::int64_t length) {
    return core::Int128{length} << 8 * size_of(weights.dtype());
  }

  auto adder() const {
    return [&](Cell& sum, auto addend) {
      if constexpr (sizeof(Cell) == 8) {
        Cell total = 0;
        if (__builtin_add_overflow(sum, addend, &total)) [[unlikely]]
          has_wrapped_.store(true, std::memory_order_relaxed);
        sum = total;
      } else {
        sum += addend;
      }
    };
  }

  template <typename Use>
  auto with_weights(core::Range block, const Use& use) const {
    std::int64_t buffer[kBlockKeys];
    if (weights_.dtype() != DType::kUInt64) return use(weights_.view(block, buffer));
    return use(weights_.view(block, reinterpret_cast<std::uint64_t*>(buffer)));
  }

  core::Elements weights_;
  mutable std::atomic<bool> has_wrapped_ = false;
};

}  // namespace segbin::cpu
