// What CANN's documents rule out on the product that SEGBIN_CANN_PRODUCT names. Each function
// throws `Error`, also if the variable's value is unknown.
#pragma once

#include <cstdint>
#include <string_view>

#include "segbin/dims.h"

namespace segbin::cann {

/// For an operator that no product rules out.
void require_known_product();

void require_product_has_exp_segsum();

void require_product_has_dense_bincount();

// DenseBincount's limits on some products. `what` names the number or the tensor in a message.
void require_within_bincount_limit(std::string_view what, std::int64_t number);
void require_within_bincount_limit(std::string_view what, const Dims& shape);

}  // namespace segbin::cann
