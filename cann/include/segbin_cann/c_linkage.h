#pragma once

#include "segbin_cann/export.h"

/* Marks an exported function that both C and C++ can call. */
#ifdef __cplusplus
#define SEGBIN_CANN_C_API extern "C" SEGBIN_CANN_API
#else
#define SEGBIN_CANN_C_API SEGBIN_CANN_API
#endif
