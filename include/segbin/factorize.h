#pragma once

#include "segbin/execution.h"
#include "segbin/export.h"
#include "segbin/tensor.h"

namespace segbin {

/// The optional arguments of `factorize`.
struct FactorizeOptions {
  /// Number the keys in ascending order, and rows in lexicographic order. Otherwise they are
  /// numbered in order of first appearance.
  bool sort = false;
};

/// The result of `factorize`.
struct Factorization {
  /// The number of each key, as int64.
  Tensor ids;
  /// Each distinct key once, so that `uniques[ids[i]]` is `keys[i]`.
  Tensor uniques;
};

/// Numbers the distinct keys from 0, which turns arbitrary keys into segment ids. `keys` holds any
/// integer type or bool. Its shape is `[N]`, or `[N, K]` if each key is a row of `K` values. Fewer
/// than 2^31 keys may be distinct.
///
/// The memory that it needs grows with the number of distinct keys, which a plan cannot know. It
/// therefore uses the heap, and never the context's workspace or allocator.
///
///     const auto [ids, uniques] = segbin::factorize(std::vector{70, -3, 70});  // 0, 1, 0; 70, -3
SEGBIN_API Factorization factorize(const TensorView& keys, const FactorizeOptions& options = {},
                                   const Context& context = {});

/// The `Plan` of `factorize`. Its dtype and shape are those of `Factorization::ids`.
SEGBIN_API Plan plan_factorize(const TensorView& keys, const FactorizeOptions& options = {},
                               const Context& context = {});

}  // namespace segbin
