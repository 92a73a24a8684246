#pragma once

#include "ge/ge_api_error_codes.h"
#include "graph/ascend_string.h"
#include "graph/tensor.h"
#include "graph/types.h"
