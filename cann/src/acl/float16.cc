#include <bit>

#include "acl/acl_base.h"
#include "segbin/dtype.h"

float aclFloat16ToFloat(aclFloat16 value) {
  return static_cast<float>(std::bit_cast<segbin::Float16>(value));
}

aclFloat16 aclFloatToFloat16(float value) { return segbin::Float16(value).bits; }
