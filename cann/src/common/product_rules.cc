#include "common/product_rules.h"

#include <algorithm>
#include <initializer_list>
#include <limits>
#include <string>

#include "segbin/error.h"
#include "segbin_cann/product.h"

namespace segbin::cann {
namespace {

using detail::Product;
using detail::product_setting;
using enum Product;

constexpr std::int64_t kInt32Max = std::numeric_limits<std::int32_t>::max();

bool product_is(std::initializer_list<Product> products) {
  require_known_product();
  return std::ranges::count(products, product_setting().product) > 0;
}

void rule_out(const std::string& name, std::initializer_list<Product> products) {
  if (!product_is(products)) return;
  throw Error(ErrorCode::kInvalidDevice,
              "CANN does not offer " + name + " on " + product_setting().clause);
}

bool bincount_is_limited() { return product_is({kAtlasA2, kAtlasA3}); }

bool fits_int32(const Dims& shape) {
  std::int64_t count = 1;
  for (const std::int64_t size : shape) {
    if (size > kInt32Max) return false;
    count = std::min(count * size, kInt32Max + 1);  // Capped, so the next product cannot overflow.
  }
  return count <= kInt32Max;
}

}  // namespace

void require_known_product() {
  const std::string& mistake = product_setting().mistake;
  if (!mistake.empty()) throw Error(ErrorCode::kInvalidValue, mistake);
}

void require_product_has_exp_segsum() {
  rule_out("ExpSegsum", {kTraining, kInference, kAtlas200I});
}

void require_product_has_dense_bincount() { rule_out("DenseBincount", {kInference, kAtlas200I}); }

void require_within_bincount_limit(std::string_view what, std::int64_t number) {
  if (!bincount_is_limited() || number <= kInt32Max) return;
  throw Error(ErrorCode::kInvalidValue, std::string(what) + " is " + std::to_string(number) +
                                            ", but must fit int32 on " + product_setting().clause);
}

void require_within_bincount_limit(std::string_view what, const Dims& shape) {
  if (!bincount_is_limited() || fits_int32(shape)) return;
  throw Error(ErrorCode::kInvalidShape,
              std::string(what) + " has shape " + to_string(shape) +
                  ", but each dimension and the number of elements must fit int32 on " +
                  product_setting().clause);
}

}  // namespace segbin::cann
