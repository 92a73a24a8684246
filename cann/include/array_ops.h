#pragma once

#include "op_proto/array_ops.h"
