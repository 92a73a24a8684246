// The segment functions whose result has the data's shape, as in reference/operators.h.
#pragma once

#include "reference/membership.h"
#include "reference/operators.h"
#include "reference/reducers.h"

namespace segbin::test {

/// Each element gets its cell of `grad`, or its share of that. `index` is read only for an extreme.
Array reduce_gradient(const Membership& membership, const Array& grad, Reduce reduce,
                      const Array& index);

Expected softmax(const Membership& membership, const Array& data);
Expected softmax_gradient(const Membership& membership, const Array& grad, const Array& y);

}  // namespace segbin::test
