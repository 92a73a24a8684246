#pragma once

#include "aclnn/acl_meta.h"

/* The operators need no setting up, so both calls are optional. `configPath` is as in `aclInit`. */
SEGBIN_CANN_C_API aclnnStatus aclnnInit(const char* configPath);
SEGBIN_CANN_C_API aclnnStatus aclnnFinalize(void);
