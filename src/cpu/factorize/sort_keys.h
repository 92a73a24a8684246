#pragma once

#include <cstdint>
#include <vector>

#include "cpu/factorize/key_list.h"
#include "segbin/dtype.h"

namespace segbin::cpu::factorizing {

/// The place of each key in lexicographic order, for keys that are rows of `dtype`. It takes time
/// in proportion to their bytes, and 28 bytes of memory for each key.
std::vector<std::int32_t> rank_keys(const KeyList& keys, DType dtype);

}  // namespace segbin::cpu::factorizing
