#pragma once

#ifdef __SSE__
#include <xmmintrin.h>
#else
#include <cfenv>
#endif

namespace segbin::core {

/// While it lives, this thread rounds to nearest, keeps subnormals and traps nothing, whatever mode
/// the caller had set. The mode belongs to a thread, so each worker needs its own guard.
class StandardFloatMode {
 public:
#ifdef __SSE__
  StandardFloatMode() : saved_(_mm_getcsr()) {
    if (differs()) _mm_setcsr(kStandard);
  }
  ~StandardFloatMode() {
    if (differs()) _mm_setcsr(saved_);
  }
#else
  StandardFloatMode() {
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV);
  }
  ~StandardFloatMode() { std::fesetenv(&saved_); }
#endif

  StandardFloatMode(const StandardFloatMode&) = delete;
  StandardFloatMode& operator=(const StandardFloatMode&) = delete;

 private:
#ifdef __SSE__
  static constexpr unsigned kStandard = 0x1F80;
  static constexpr unsigned kStatusFlags = 0x3F;

  // Writing the register stalls the pipeline, which a tiny call would notice.
  bool differs() const { return (saved_ & ~kStatusFlags) != kStandard; }

  unsigned saved_;
#else
  std::fenv_t saved_{};
#endif
};

}  // namespace segbin::core
