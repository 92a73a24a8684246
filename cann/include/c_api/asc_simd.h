// The header that kernels include for the register API.
#pragma once

#include "c_api/reg_compute/reg_vector.h"
