// The product that a program is written for, as SEGBIN_CANN_PRODUCT names it. This is a header
// because the register API, which has no library, reads the setting too. Programs do not use it.
#pragma once

#include <cstdlib>
#include <string>
#include <string_view>

namespace segbin::cann::detail {

enum class Product { kNone, kAscend950, kAtlasA3, kAtlasA2, kTraining, kInference, kAtlas200I };

struct ProductName {
  Product product;
  std::string_view name;
};

inline constexpr ProductName kProductNames[] = {
    {Product::kAscend950, "ascend-950"},      {Product::kAtlasA3, "atlas-a3"},
    {Product::kAtlasA2, "atlas-a2"},          {Product::kTraining, "atlas-training"},
    {Product::kInference, "atlas-inference"}, {Product::kAtlas200I, "atlas-200i-500-a2"}};

struct ProductSetting {
  Product product = Product::kNone;
  /// Ends a message about a rule of the product.
  std::string clause;
  /// Empty unless the variable's value is unknown.
  std::string mistake;
};

inline ProductSetting read_product_setting() {
  const char* const value = std::getenv("SEGBIN_CANN_PRODUCT");
  if (value == nullptr || *value == '\0') return {};
  std::string names;
  for (const auto& [product, name] : kProductNames) {
    if (name == value) return {product, std::string(value) + " (set by SEGBIN_CANN_PRODUCT)", {}};
    names.append(names.empty() ? "" : ", ").append(name);
  }
  return {Product::kNone,
          {},
          "SEGBIN_CANN_PRODUCT must be one of " + names + ", but is '" + value + "'"};
}

/// Read once. Never destroyed, as a program's static destructors may still run operators.
inline const ProductSetting& product_setting() {
  static const ProductSetting& setting = *new ProductSetting(read_product_setting());
  return setting;
}

}  // namespace segbin::cann::detail
