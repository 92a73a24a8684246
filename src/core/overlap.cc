#include "core/overlap.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <numeric>
#include <span>

#include "core/arithmetic.h"

namespace segbin::core {
namespace {

/// Decides whether a total is a sum of `stride * x` over the terms, with each x in `[0, limit]`.
class BoundedSum {
 public:
  void add_term(std::int64_t stride, Int128 limit) {
    if (stride == 0 || limit == 0) return;
    terms_[size_++] = {std::abs(stride), limit};
  }

  bool reaches(Int128 total) {
    merge_terms();
    return search(total, 0);
  }

 private:
  struct Term {
    std::int64_t stride;
    Int128 limit;
  };

  /// Sorts the terms, and lets each absorb those whose stride it can bridge in its own steps. This
  /// is what keeps the search short for slices of one array, however large.
  void merge_terms() {
    const std::span terms(terms_.data(), size_);
    std::ranges::sort(terms, {}, &Term::stride);
    size_ = 0;
    for (const Term term : terms) {
      const auto kept = terms.first(size_);
      const auto finer = std::ranges::find_if(kept, [&](const Term& other) {
        return term.stride % other.stride == 0 && term.stride / other.stride <= other.limit + 1;
      });
      if (finer == kept.end()) {
        terms_[size_++] = term;
      } else {
        finer->limit += term.stride / finer->stride * term.limit;
      }
    }
    std::ranges::reverse(terms.first(size_));
  }

  /// Tries each useful multiple of the largest stride, and so on down.
  bool search(Int128 total, int first) {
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
      if (search(total - x * term.stride, first + 1)) return true;
    }
    return false;
  }

  std::array<Term, 2 * (kMaxRank + 1)> terms_;  // Once merged, by falling stride.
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
