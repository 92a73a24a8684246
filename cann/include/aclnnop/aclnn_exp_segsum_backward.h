#pragma once

#include "aclnn/aclnn_base.h"

/* `gradInput[..., k]` is the sum of `gradOutput[..., i, j] * gradSelf[..., i, j]` over j < k <= i.
 *
 * `gradSelf` is the result of `aclnnExpSegsum`, and `gradOutput` its gradient: FLOAT, FLOAT16 or
 * BF16, of rank 4 or 5. `gradInput` has their dtype, and their shape without the last axis. */
SEGBIN_CANN_C_API aclnnStatus aclnnExpSegsumBackwardGetWorkspaceSize(const aclTensor* gradOutput,
                                                                     const aclTensor* gradSelf,
                                                                     aclTensor* gradInput,
                                                                     uint64_t* workspaceSize,
                                                                     aclOpExecutor** executor);

SEGBIN_CANN_C_API aclnnStatus aclnnExpSegsumBackward(void* workspace, uint64_t workspaceSize,
                                                     aclOpExecutor* executor, aclrtStream stream);
