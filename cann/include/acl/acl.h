/* The whole runtime. */
#pragma once

#include "acl/acl_base.h"
#include "acl/acl_rt.h"

/* `configPath` is null, empty, or a readable file, whose settings have no effect on a host. */
SEGBIN_CANN_C_API aclError aclInit(const char* configPath);

/* Waits for every stream. `aclInit` may be called again afterwards. */
SEGBIN_CANN_C_API aclError aclFinalize(void);
