#pragma once

/// Marks what a shared build of the library exports. Everything else is hidden.
#define SEGBIN_API __attribute__((visibility("default")))
