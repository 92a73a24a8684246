/* Every two-phase operator that segbin has. */
#pragma once

#include "aclnnop/aclnn_bincount.h"
#include "aclnnop/aclnn_exp_segsum.h"
#include "aclnnop/aclnn_exp_segsum_backward.h"
