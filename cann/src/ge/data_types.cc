#include "ge/data_types.h"

#include <algorithm>
#include <optional>
#include <string_view>

#include "ge/failure.h"

namespace ge {
namespace {

using segbin::DType;

struct Description {
  DataType type;
  std::string_view name;
  int size;
  std::optional<DType> dtype;
};

constexpr Description kDescriptions[] = {
    {DT_FLOAT, "DT_FLOAT", 4, DType::kFloat32},
    {DT_FLOAT16, "DT_FLOAT16", 2, DType::kFloat16},
    {DT_BF16, "DT_BF16", 2, DType::kBFloat16},
    {DT_DOUBLE, "DT_DOUBLE", 8, DType::kFloat64},
    {DT_INT8, "DT_INT8", 1, DType::kInt8},
    {DT_INT16, "DT_INT16", 2, DType::kInt16},
    {DT_INT32, "DT_INT32", 4, DType::kInt32},
    {DT_INT64, "DT_INT64", 8, DType::kInt64},
    {DT_UINT8, "DT_UINT8", 1, DType::kUInt8},
    {DT_UINT16, "DT_UINT16", 2, DType::kUInt16},
    {DT_UINT32, "DT_UINT32", 4, DType::kUInt32},
    {DT_UINT64, "DT_UINT64", 8, DType::kUInt64},
    {DT_BOOL, "DT_BOOL", 1, DType::kBool},
    {DT_COMPLEX64, "DT_COMPLEX64", 8, std::nullopt},
    {DT_COMPLEX128, "DT_COMPLEX128", 16, std::nullopt},
    {DT_STRING, "DT_STRING", -1, std::nullopt},
    {DT_INT4, "DT_INT4", -1, std::nullopt},
    {DT_UINT1, "DT_UINT1", -1, std::nullopt},
    {DT_UNDEFINED, "DT_UNDEFINED", -1, std::nullopt},
};

const Description* describe(DataType type) {
  const auto* found = std::ranges::find(kDescriptions, type, &Description::type);
  return found == std::end(kDescriptions) ? nullptr : found;
}

}  // namespace

int GetSizeByDataType(DataType data_type) {
  const Description* description = describe(data_type);
  return description ? description->size : -1;
}

namespace detail {

std::string name_of(DataType type) {
  const Description* description = describe(type);
  return description ? std::string(description->name) : concat("DataType ", type);
}

DType to_dtype(DataType type) {
  const Description* description = describe(type);
  if (!description || !description->dtype) fail(name_of(type), " is not supported");
  return *description->dtype;
}

void require_row_major(Format format, const std::string& what) {
  constexpr Format kRowMajor[] = {FORMAT_ND,   FORMAT_NCHW,  FORMAT_NHWC,
                                  FORMAT_HWCN, FORMAT_NDHWC, FORMAT_NCDHW};
  if (std::ranges::count(kRowMajor, format) == 0) {
    fail(what, " must have a row-major format such as FORMAT_ND, but has format ", format);
  }
}

}  // namespace detail
}  // namespace ge
