// Fast paths for a sum, a mean, an extreme or a weighted count that records a gradient.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "argument.h"
#include "small_calls.h"

namespace segbin::python {

/// A call's values: one for each parameter, then its first result, and then any index.
using Values = std::span<PyObject* const>;
using Place = std::size_t;

template <typename Value>
Value field(nb::handle owner, const char* name) {
  return nb::cast<Value>(owner.attr(name));
}

/// Each pass gives a null object for a call that it does not serve.
class ReductionPasses {
 public:
  /// Takes a `_Reduction` of `segbin.torch._recording`.
  explicit ReductionPasses(nb::handle description);

  nb::object forward(Values arguments) const;

  /// Computes the gradient with a single kernel, if torch need not record or observe it. In
  /// `values`, a tensor that was not saved is its `torch::outline`.
  nb::object backward(Values values, nb::handle grad) const;

 private:
  bool has_defaults(Values values) const;

  small::Reduction reduction_;
  Place data_;
  Place ids_;
  Place count_;
  Place axis_;
  Place out_of_range_;
  std::optional<Place> least_count_;
  std::optional<Place> fill_;
  bool is_fill_optional_;
  std::vector<std::pair<Place, nb::object>> defaults_;
  nb::object backward_kernel_;
};

}  // namespace segbin::python
