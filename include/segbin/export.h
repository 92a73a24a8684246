#pragma once

/// Marks what a shared build of the library exports. Everything else is hidden.
#define SEGBIN_API __attribute__((visibility("default")))

// Every public header includes this one before it declares anything.
#if __cplusplus < 202002L
#error "segbin needs C++20: compile with -std=c++20"
// A missing file stops the compiler, which would otherwise bury that line under hundreds.
#include <segbin needs C++20>
#endif
