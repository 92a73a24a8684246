#include "core/isa.h"
#include "cuda/backend.h"
#include "segbin/runtime.h"

namespace segbin {

Info info() {
  Info result{.version = SEGBIN_VERSION,
              .isa = std::string(core::name_of(core::active_isa())),
              .available_isas = {},
              .threads = get_num_threads(),
              .cuda = cuda::is_built()};
  for (const core::Isa isa : core::available_isas()) {
    result.available_isas.emplace_back(core::name_of(isa));
  }
  return result;
}

}  // namespace segbin
