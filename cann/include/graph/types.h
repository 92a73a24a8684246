#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "segbin_cann/export.h"

namespace ge {

// CANN's signatures name these without `std::`, and so do programs that open this namespace.
using std::map;     // NOLINT(misc-unused-using-decls)
using std::string;  // NOLINT(misc-unused-using-decls)
using std::vector;  // NOLINT(misc-unused-using-decls)

enum DataType : int {
  DT_FLOAT = 0,
  DT_FLOAT16 = 1,
  DT_INT8 = 2,
  DT_INT32 = 3,
  DT_UINT8 = 4,
  DT_INT16 = 6,
  DT_UINT16 = 7,
  DT_UINT32 = 8,
  DT_INT64 = 9,
  DT_UINT64 = 10,
  DT_DOUBLE = 11,
  DT_BOOL = 12,
  DT_STRING = 13,
  DT_COMPLEX64 = 16,
  DT_COMPLEX128 = 17,
  DT_BF16 = 27,
  DT_UNDEFINED = 28,
  DT_INT4 = 29,
  DT_UINT1 = 30,
};

/// Formats that only label the axes of a row-major tensor are taken as `FORMAT_ND`. The blocked
/// ones, whose names hold `C0` or `FRACTAL`, are refused.
enum Format : int {
  FORMAT_NCHW = 0,
  FORMAT_NHWC = 1,
  FORMAT_ND = 2,
  FORMAT_NC1HWC0 = 3,
  FORMAT_FRACTAL_Z = 4,
  FORMAT_NC1HWC0_C04 = 12,
  FORMAT_HWCN = 16,
  FORMAT_NDHWC = 27,
  FORMAT_FRACTAL_NZ = 29,
  FORMAT_NCDHW = 30,
  FORMAT_NDC1HWC0 = 32,
  FORMAT_FRACTAL_Z_3D = 33,
};

/// Kept for the caller, to no effect: all memory is host memory.
enum Placement : int { kPlacementHost = 0, kPlacementDevice = 1 };

/// The size of an axis that is known only when the graph runs.
inline constexpr std::int64_t UNKNOWN_DIM = -1;
/// As a shape's only size: the rank is not known either.
inline constexpr std::int64_t UNKNOWN_DIM_NUM = -2;

/// Bytes per element, or -1 if that is not a fixed whole number.
SEGBIN_CANN_API int GetSizeByDataType(DataType data_type);

}  // namespace ge
