// DLPack's C exchange API, by which a type of array describes one without a call through Python.
#pragma once

#include <nanobind/ndarray.h>

#include <cstdint>
#include <optional>

namespace segbin::python {

class DlpackExchange {
 public:
  /// A `type` need not offer the API.
  explicit DlpackExchange(nanobind::handle type) {
    constexpr const char* kName = "dlpack_exchange_api";
    const auto capsule = nanobind::getattr(type, "__dlpack_c_exchange_api__", nanobind::none());
    if (PyCapsule_IsValid(capsule.ptr(), kName) == 0) return;
    const auto* const table = static_cast<const Table*>(PyCapsule_GetPointer(capsule.ptr(), kName));
    if (table->major_version == 1) describe_ = table->describe;
  }

  /// Gives none if `array` cannot be described so. The sizes and strides are valid only until
  /// Python runs again.
  std::optional<nanobind::dlpack::dltensor> describe(nanobind::handle array) const {
    if (describe_ == nullptr) return std::nullopt;
    nanobind::dlpack::dltensor described;
    if (describe_(array.ptr(), &described) == 0) return described;
    PyErr_Clear();
    return std::nullopt;
  }

 private:
  using Describe = int (*)(void* array, nanobind::dlpack::dltensor* described);

  /// The start of `DLPackExchangeAPI`.
  struct Table {
    std::uint32_t major_version;
    std::uint32_t minor_version;
    const void* older_table;
    const void* allocate;
    const void* export_owned;
    const void* import_owned;
    Describe describe;
  };

  Describe describe_ = nullptr;
};

}  // namespace segbin::python
