/* Another name for the header of `aclnnExpSegsum`. */
#pragma once

#include "aclnnop/aclnn_exp_segsum.h"
