#pragma once

#include "op_proto/all_ops.h"
