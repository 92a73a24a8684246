// From exact integer totals to a result of any dtype: rounded once, and never wrapped.
#pragma once

#include <cstdint>
#include <limits>
#include <type_traits>

#include "core/dtypes.h"
#include "core/elements.h"

namespace segbin::cpu {

class ExactTotals {
 public:
  ExactTotals(const core::MutableElements& result, bool accumulate)
      : result_(result), accumulate_(accumulate) {}

  const core::MutableElements& result() const { return result_; }

  /// Whether `fits` can be false for totals of at most this magnitude.
  bool may_overflow(core::Int128 magnitude) const {
    return core::is_integer(result_.dtype()) && (accumulate_ || magnitude > largest());
  }

  template <typename Total>
  bool fits(core::Range range, const Total* totals) const {
    if (!core::is_integer(result_.dtype())) return true;
    if (!accumulate_ && sizeof(Total) <= std::size_t(size_of(result_.dtype()))) return true;
    const std::int64_t most = largest();
    bool fit = true;
    for (const core::Range block : core::Chunks(range, kBlock)) {
      std::int64_t before[kBlock];
      read_before(block, before);
      for (std::int64_t i = 0; i < block.size; ++i, ++totals) {
        const core::Int128 total = before[i] + static_cast<core::Int128>(*totals);
        fit &= total <= most && total >= -most - 1;
      }
    }
    return fit;
  }

  template <typename Total>
  void store(core::Range range, const Total* totals) const {
    if constexpr (Element<Total>) {
      if (!accumulate_) return result_.write(range, totals);
    }
    if (core::is_integer(result_.dtype())) return add_as<std::int64_t>(range, totals);
    // Through a double, a large total would be rounded twice.
    if (result_.dtype() == DType::kFloat32 && !accumulate_) return add_as<float>(range, totals);
    add_as<double>(range, totals);
  }

 private:
  static constexpr std::int64_t kBlock = 512;

  std::int64_t largest() const {
    return result_.dtype() == DType::kInt32 ? std::numeric_limits<std::int32_t>::max()
                                            : std::numeric_limits<std::int64_t>::max();
  }

  template <typename T>
  void read_before(core::Range block, T* values) const {
    if (accumulate_) return result_.read(block, values);
    std::fill_n(values, block.size, T{0});
  }

  template <typename T, typename Total>
  void add_as(core::Range range, const Total* totals) const {
    using Sum = std::conditional_t<std::is_integral_v<T> && sizeof(Total) == 16, Total, T>;
    for (const core::Range block : core::Chunks(range, kBlock)) {
      T values[kBlock];
      read_before(block, values);
      for (std::int64_t i = 0; i < block.size; ++i, ++totals) {
        values[i] = static_cast<T>(values[i] + static_cast<Sum>(*totals));
      }
      result_.write(block, values);
    }
  }

  const core::MutableElements& result_;
  bool accumulate_;
};

}  // namespace segbin::cpu
