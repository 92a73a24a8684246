// Inputs and results past 2^31 elements. No reference could keep up, so each input either repeats a
// small one or is zero but for a few marks, and its result is known exactly.
#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "segbin/segbin.h"
#include "support/checks.h"

namespace segbin::test {

inline constexpr std::int64_t k31 = 1LL << 31;
inline constexpr std::int64_t kLong = k31 + 4099;

/// The elements that are not zero, by position.
using Marks = std::map<std::int64_t, Number>;

class Large : public testing::Test {
  void TearDown() override;
};

/// Takes memory only for its marks.
class Sparse {
 public:
  Sparse(DType dtype, std::int64_t size, const Marks& marks);

  operator const TensorView&() const { return view_; }
  TensorView reshaped(const Dims& shape) const { return {view_.data(), view_.dtype(), shape}; }

 private:
  GuardedPages pages_;
  MutableTensorView view_;
};

/// Gives up after a hundred.
Marks marks_of(const TensorView& dense);

/// `copies` of `array` along its first axis.
Tensor repeated(const Array& array, std::int64_t copies);

/// Copies of the rows of `ids`, each of which names `count` segments or nodes of its own.
Tensor repeated_ids(const std::vector<std::vector<int>>& ids, int count, std::int64_t copies);

using Scalable = std::function<Tensor(const TensorView& input, std::int64_t copies)>;

/// Checks that each function makes of many copies of `small` as many copies of what it makes of
/// one. `small` has an odd factor in its size, so that an index which wraps meets other values.
void expect_to_scale(const Array& small, std::int64_t copies,
                     const std::map<std::string, Scalable>& functions);

inline std::int64_t copies_past_31_bits(std::int64_t size) { return k31 / size + 100; }

}  // namespace segbin::test
