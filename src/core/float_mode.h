#pragma once

#include <cstdint>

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

/// While it lives, this thread takes subnormal operands and results for zero, on x86 and AArch64.
class FlushSubnormals {
 public:
  FlushSubnormals() : saved_(mode()) { set_mode(saved_ | kFlush); }
  ~FlushSubnormals() { set_mode(saved_); }

  FlushSubnormals(const FlushSubnormals&) = delete;
  FlushSubnormals& operator=(const FlushSubnormals&) = delete;

 private:
#if defined(__SSE__)
  static constexpr std::uint64_t kFlush = 0x8040;
  static std::uint64_t mode() { return _mm_getcsr(); }
  static void set_mode(std::uint64_t bits) { _mm_setcsr(bits); }
#elif defined(__aarch64__)
  static constexpr std::uint64_t kFlush = 1 << 24;
  static std::uint64_t mode() {
    std::uint64_t bits;
    asm volatile("mrs %0, fpcr" : "=r"(bits));
    return bits;
  }
  static void set_mode(std::uint64_t bits) {
    asm volatile("msr fpcr, %0" : : "r"(bits) : "memory");
  }
#else
  static constexpr std::uint64_t kFlush = 0;
  static std::uint64_t mode() { return 0; }
  static void set_mode(std::uint64_t /*bits*/) {}
#endif

  std::uint64_t saved_;
};

}  // namespace segbin::core
