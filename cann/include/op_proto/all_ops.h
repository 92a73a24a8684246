#pragma once

#include "op_proto/array_ops.h"
#include "op_proto/math_ops.h"
#include "op_proto/selection_ops.h"
