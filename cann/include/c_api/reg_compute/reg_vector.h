// Ascend's vector registers and their instructions, computed on the host. C++17; nothing to link.
#pragma once

#include "segbin_cann/asc/arithmetic.h"
#include "segbin_cann/asc/checks.h"
#include "segbin_cann/asc/histogram.h"
#include "segbin_cann/asc/masks.h"
#include "segbin_cann/asc/memory.h"
#include "segbin_cann/asc/qualifiers.h"
#include "segbin_cann/asc/registers.h"
#include "segbin_cann/asc/shuffles.h"
