#pragma once

#include "aclnn/aclnn_base.h"

/* `out[..., i, j] = exp(self[..., j+1] + ... + self[..., i])` for j <= i, and 0 for j > i.
 *
 * `self` is FLOAT, FLOAT16 or BF16, of rank 3 or 4. `out` has its dtype, and its shape with the
 * last axis repeated. */
SEGBIN_CANN_C_API aclnnStatus aclnnExpSegsumGetWorkspaceSize(const aclTensor* self, aclTensor* out,
                                                             uint64_t* workspaceSize,
                                                             aclOpExecutor** executor);

SEGBIN_CANN_C_API aclnnStatus aclnnExpSegsum(void* workspace, uint64_t workspaceSize,
                                             aclOpExecutor* executor, aclrtStream stream);
