#include "acl/init.h"

#include "aclnn/aclnn_base.h"
#include "aclnn/call.h"

using namespace segbin::acl;

aclnnStatus aclnnInit(const char* configPath) {
  return aclnn_call(__func__,
                    [&] { require_readable_config(configPath, ACLNN_ERR_PARAM_INVALID); });
}

aclnnStatus aclnnFinalize() { return ACLNN_SUCCESS; }
