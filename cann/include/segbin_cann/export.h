#pragma once

/* Marks what a shared build of the CANN-compatible library exports. */
#define SEGBIN_CANN_API __attribute__((visibility("default")))
