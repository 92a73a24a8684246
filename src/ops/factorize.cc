#include "segbin/factorize.h"

#include <new>

#include "ops/call.h"

namespace segbin {
namespace {

using ops::fail;

constexpr std::string_view kOp = "factorize";

ops::Call checked_call(const TensorView& keys, const Context& context) {
  const ops::Input input{"keys", &keys};
  ops::require_ids(kOp, input);
  if (keys.rank() != 1 && keys.rank() != 2) {
    fail(ErrorCode::kInvalidShape, {kOp, "keys"}, "must have rank 1 or 2, got shape ",
         keys.shape());
  }
  return {kOp, {input}, {DType::kInt64, {keys.shape()[0]}, std::nullopt}, context};
}

}  // namespace

Plan plan_factorize(const TensorView& keys, const FactorizeOptions& /*options*/,
                    const Context& context) {
  return {DType::kInt64, checked_call(keys, context).shape(), 0};
}

Factorization factorize(const TensorView& keys, const FactorizeOptions& options,
                        const Context& context) {
  const Tensor ids = checked_call(keys, context).obtain_result();
  try {
    const std::optional<Tensor> uniques = cpu::factorize(
        keys, options.sort, ids.values<std::int64_t>().data(), core::with_free_threads(context));
    if (uniques) return {ids, *uniques};
  } catch (const std::bad_alloc&) {
    fail(ErrorCode::kOutOfMemory, kOp, "cannot allocate the table of distinct keys");
  }
  fail(ErrorCode::kInvalidValue, {kOp, "keys"}, "must have fewer than 2^31 distinct values");
}

}  // namespace segbin
