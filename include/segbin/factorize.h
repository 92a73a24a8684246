#pragma once

#include "segbin/execution.h"
#include "segbin/export.h"
#include "segbin/tensor.h"

namespace segbin {

struct FactorizeOptions {
  /// Number the keys in ascending order, and rows in lexicographic order. Otherwise they are
  /// numbered in order of first appearance.
  bool sort = false;
};

struct Factorization {
  /// int64, one for each key.
  Tensor ids;
  /// Each distinct key once, so that `uniques[ids[i]]` is `keys[i]`.
  Tensor uniques;
};

/// Numbers the distinct keys from 0, which makes segment ids of them. `keys` is `[N]`, or `[N, K]`
/// with rows that are compared whole, of any integer type or bool. Fewer than 2^31 may be distinct.
///
/// Its memory grows with the distinct keys, which no plan can know. So it comes from the heap, and
/// never from the context's workspace or allocator.
///
///     const auto [ids, uniques] = segbin::factorize(std::vector{70, -3, 70});  // 0, 1, 0; 70, -3
SEGBIN_API Factorization factorize(const TensorView& keys, const FactorizeOptions& options = {},
                                   const Context& context = {});

/// Checks the keys, and describes the ids.
SEGBIN_API Plan plan_factorize(const TensorView& keys, const FactorizeOptions& options = {},
                               const Context& context = {});

}  // namespace segbin
