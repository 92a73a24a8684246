#pragma once

#include "aclnn/aclnn_base.h"

/* `out[v]` is the sum of `weights[i]` where `self[i] == v`, or their count if `weights` is null.
 *
 * All three have rank 1. `self` is INT8, INT16, INT32, INT64 or UINT8. `weights` is one of those,
 * BOOL, FLOAT16, FLOAT or DOUBLE. `out` is FLOAT or DOUBLE or, unless the weights are floats, INT32
 * or INT64; it has at least `minlength` elements. A value of `self` that is no index into `out`
 * fails when the stream gets there, and leaves `out` as it was. */
SEGBIN_CANN_C_API aclnnStatus aclnnBincountGetWorkspaceSize(const aclTensor* self,
                                                            const aclTensor* weights,
                                                            int64_t minlength, aclTensor* out,
                                                            uint64_t* workspaceSize,
                                                            aclOpExecutor** executor);

SEGBIN_CANN_C_API aclnnStatus aclnnBincount(void* workspace, uint64_t workspaceSize,
                                            aclOpExecutor* executor, aclrtStream stream);
