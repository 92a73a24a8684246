#include "core/overlap.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <numeric>

#include "core/arithmetic.h"

namespace segbin::core {
namespace {

/// Decides whether a total is a sum of `stride * x` over the terms, with each x in `[0, limit]`.
class BoundedSum {
 public:
  void add_term(std::int64_t stride, Int128 limit) {
    if (stride == 0 || limit == 0) return;
    stride = std::abs(stride);
    Term* const end = terms_.data() + size_;
    Term* const place =
        std::find_if(terms_.data(), end, [&](auto& t) { return t.stride <= stride; });
    if (place != end && place->stride == stride) {
      place->limit += limit;
    } else {
      std::copy_backward(place, end, end + 1);
      *place = {stride, limit};
      ++size_;
    }
  }

  /// Tries each useful multiple of the largest stride, and so on down.
  bool reaches(Int128 total, int first = 0) {
    if (first == size_) return total == 0;
    if (--steps_left_ < 0) return true;
    Int128 rest_reach = 0;
    std::int64_t divisor = terms_[first].stride;
    for (int i = first + 1; i < size_; ++i) {
      rest_reach += terms_[i].stride * terms_[i].limit;
      // Single bytes come last and bridge small gaps, so they are kept out of the divisor.
      if (terms_[i].stride > 1) divisor = std::gcd(divisor, terms_[i].stride);
    }
    const Term& last = terms_[size_ - 1];
    if (total < 0 || total % divisor > (last.stride == 1 ? last.limit : 0)) return false;

    const Term& term = terms_[first];
    for (Int128 x = std::min(term.limit, total / term.stride);
         x >= 0 && total - x * term.stride <= rest_reach; --x) {
      if (reaches(total - x * term.stride, first + 1)) return true;
    }
    return false;
  }

 private:
  struct Term {
    std::int64_t stride;
    Int128 limit;
  };

  std::array<Term, 2 * kMaxRank + 1> terms_;  // By falling stride.
  int size_ = 0;
  int steps_left_ = 1 << 18;  // A few milliseconds.
};

struct Extent {
  Int128 first_byte;
  Int128 last_byte;
};

Extent extent_of(const TensorView& view) {
  const Int128 origin = reinterpret_cast<std::uintptr_t>(view.data());
  Extent extent{origin, origin + size_of(view.dtype()) - 1};
  for (int axis = 0; axis < view.rank(); ++axis) {
    const std::int64_t span = (view.shape()[axis] - 1) * view.byte_strides()[axis];
    (span < 0 ? extent.first_byte : extent.last_byte) += span;
  }
  return extent;
}

}  // namespace

bool overlap(const TensorView& a, const TensorView& b) {
  if (a.size() == 0 || b.size() == 0) return false;
  const Extent in_a = extent_of(a);
  const Extent in_b = extent_of(b);
  if (in_a.last_byte < in_b.first_byte || in_b.last_byte < in_a.first_byte) return false;

  // They meet if steps up from a's first byte and steps down from b's last cover the distance.
  BoundedSum steps;
  for (const TensorView* view : {&a, &b}) {
    steps.add_term(1, size_of(view->dtype()) - 1);
    for (int axis = 0; axis < view->rank(); ++axis) {
      steps.add_term(view->byte_strides()[axis], view->shape()[axis] - 1);
    }
  }
  return steps.reaches(in_b.last_byte - in_a.first_byte);
}

bool overlaps_itself(const TensorView& view) {
  if (view.is_dense()) return false;
  // Two distinct indices first differ on some axis, there by 1 or more, and by any amount either
  // way on the later axes and within the element.
  const std::int64_t inner_bytes = size_of(view.dtype()) - 1;
  for (int first = 0; first < view.rank(); ++first) {
    if (view.shape()[first] < 2) continue;
    BoundedSum steps;
    steps.add_term(view.byte_strides()[first], view.shape()[first] - 2);
    steps.add_term(1, 2 * inner_bytes);
    Int128 total = inner_bytes - std::abs(view.byte_strides()[first]);
    for (int axis = first + 1; axis < view.rank(); ++axis) {
      const Int128 last = view.shape()[axis] - 1;
      if (last == 0) continue;
      steps.add_term(view.byte_strides()[axis], 2 * last);
      total += last * std::abs(view.byte_strides()[axis]);
    }
    if (steps.reaches(total)) return true;
  }
  return false;
}

}  // namespace segbin::core
