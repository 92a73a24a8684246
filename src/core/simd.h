// Which Highway targets are built, and the choice between them. Include it before any of Highway.
//
// A kernel file compiles itself once for each target (see core/convert.cc) and reaches the active
// one through SEGBIN_DISPATCH. Highway's own dispatch is not used: its choice is shared by every
// library in the process, so SEGBIN_ISA would change theirs and they could change ours.
#pragma once

#define HWY_COMPILE_ALL_ATTAINABLE
#define HWY_IS_DEBUG_BUILD 0  // Its assertions call into its library, and abort.
#define HWY_DISABLE_PCLMUL_AES
#define HWY_BROKEN_EMU128 1  // So that the portable kernels are the same with every compiler.
#define HWY_DISABLED_TARGETS ~(HWY_AVX3 | HWY_AVX2 | SEGBIN_HWY_NEON | HWY_SCALAR)

#if defined(__aarch64__)
#define SEGBIN_HWY_NEON HWY_NEON
#else
#define SEGBIN_HWY_NEON 0
#endif

#include <hwy/detect_targets.h>

#include "core/isa.h"

namespace segbin::core {

template <typename Function, typename Avx512, typename Avx2, typename Neon>
Function choose_kernel(Function portable, Avx512 avx512, Avx2 avx2, Neon neon) {
  const Function kernels[] = {avx512, avx2, neon, portable};  // In the order of `Isa`.
  return kernels[static_cast<int>(active_isa())];
}

}  // namespace segbin::core

/// The active instruction set's version of `function`, which is defined in `HWY_NAMESPACE`.
#define SEGBIN_DISPATCH(function)                                                         \
  ::segbin::core::choose_kernel(HWY_CHOOSE_FALLBACK(function), HWY_CHOOSE_AVX3(function), \
                                HWY_CHOOSE_AVX2(function), HWY_CHOOSE_NEON(function))
