#include "acl/init.h"

#include <unistd.h>

#include <atomic>
#include <string>

#include "acl/acl.h"
#include "acl/device.h"
#include "acl/status.h"

namespace segbin::acl {
namespace {

enum class Phase { kNew, kInitialized, kFinalized };

std::atomic<Phase> phase = Phase::kNew;

}  // namespace

void require_readable_config(const char* path, int status) {
  if (path && *path != '\0' && access(path, R_OK) != 0) {
    throw Failure(status, std::string("cannot read the configuration file '") + path + "'");
  }
}

}  // namespace segbin::acl

using namespace segbin::acl;

aclError aclInit(const char* configPath) {
  return runtime_call(__func__, [&] {
    require_readable_config(configPath, ACL_ERROR_INVALID_FILE);
    if (phase.exchange(Phase::kInitialized) == Phase::kInitialized) {
      throw Failure(ACL_ERROR_REPEAT_INITIALIZE, "the runtime is already initialised");
    }
  });
}

aclError aclFinalize() {
  return runtime_call(__func__, [] {
    require_free_to_wait();
    Phase found = Phase::kInitialized;
    if (!phase.compare_exchange_strong(found, Phase::kFinalized)) {
      if (found == Phase::kNew) throw Failure(ACL_ERROR_UNINITIALIZE, "aclInit was not called");
      throw Failure(ACL_ERROR_REPEAT_FINALIZE, "the runtime is already finalised");
    }
    synchronize_all_streams();
  });
}
