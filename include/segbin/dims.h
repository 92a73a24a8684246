#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstdint>
#include <ranges>
#include <string>

#include "segbin/export.h"

namespace segbin {

/// The most axes that an array may have.
inline constexpr int kMaxRank = 16;

/// A shape or a list of strides: up to `kMaxRank` integers, written as `{rows, columns}`.
class SEGBIN_API Dims {
 public:
  template <std::integral... Ints>
  requires(sizeof...(Ints) <= kMaxRank) Dims(Ints... values)
      : values_{static_cast<std::int64_t>(values)...}, size_(sizeof...(Ints)) {}

  /// Throws `Error` if there are more than `kMaxRank` values.
  template <std::ranges::input_range Range>
  requires std::integral<std::ranges::range_value_t<Range>> Dims(const Range& values) {
    for (const auto value : values) push_back(static_cast<std::int64_t>(value));
  }

  /// Throws `Error` if there are `kMaxRank` values already.
  void push_back(std::int64_t value) {
    if (size_ == kMaxRank) throw_too_many();
    values_[size_++] = value;
  }

  int size() const noexcept { return size_; }
  bool empty() const noexcept { return size_ == 0; }
  std::int64_t operator[](int axis) const noexcept { return values_[axis]; }
  std::int64_t& operator[](int axis) noexcept { return values_[axis]; }
  std::int64_t back() const noexcept { return values_[size_ - 1]; }
  const std::int64_t* begin() const noexcept { return values_.data(); }
  const std::int64_t* end() const noexcept { return values_.data() + size_; }

  friend bool operator==(const Dims& a, const Dims& b) noexcept {
    return std::equal(a.begin(), a.end(), b.begin(), b.end());
  }

 private:
  [[noreturn]] static void throw_too_many();

  std::array<std::int64_t, kMaxRank> values_{};
  int size_ = 0;
};

/// Formats as Python does a tuple: "(2, 3)", "(5,)" or "()".
SEGBIN_API std::string to_string(const Dims& dims);

}  // namespace segbin
