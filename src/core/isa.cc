#include "core/isa.h"

#include <array>
#include <atomic>
#include <cstdlib>
#include <string>

#include "core/fail.h"
#include "core/simd.h"

namespace segbin::core {
namespace {

#define SEGBIN_CPU_HAS(feature) (__builtin_cpu_supports(feature) != 0)

/// Asks for what Highway's targets are compiled with. Highway's own check lives in its shared
/// library, which users would then have to install.
bool is_available(Isa isa) {
  switch (isa) {
#if HWY_TARGETS & HWY_AVX3
    case Isa::kAvx512:
      return is_available(Isa::kAvx2) && SEGBIN_CPU_HAS("avx512f") && SEGBIN_CPU_HAS("avx512vl") &&
             SEGBIN_CPU_HAS("avx512dq") && SEGBIN_CPU_HAS("avx512bw") && SEGBIN_CPU_HAS("avx512cd");
#endif
#if HWY_TARGETS & HWY_AVX2
    case Isa::kAvx2:  // Every processor with these has F16C, for which Clang has no name here.
      __builtin_cpu_init();
      return SEGBIN_CPU_HAS("avx2") && SEGBIN_CPU_HAS("fma") && SEGBIN_CPU_HAS("bmi") &&
             SEGBIN_CPU_HAS("bmi2");
#endif
#if HWY_TARGETS & SEGBIN_HWY_NEON
    case Isa::kNeon:  // Part of every 64-bit Arm processor.
#endif
    case Isa::kPortable:
      return true;
    default:
      return false;
  }
}

Isa isa_from_environment() {
  const char* requested = std::getenv("SEGBIN_ISA");
  if (requested == nullptr || *requested == '\0') return available_isas().front();
  std::string names;
  for (const Isa isa : available_isas()) {
    if (name_of(isa) == requested) return isa;
    names += names.empty() ? "" : ", ";
    names += name_of(isa);
  }
  fail(ErrorCode::kInvalidValue, "segbin", "SEGBIN_ISA must be one of ", names,
       " on this processor, got '", requested, "'");
}

std::atomic<Isa>& current_isa() {
  static std::atomic<Isa> isa = isa_from_environment();
  return isa;
}

}  // namespace

std::string_view name_of(Isa isa) {
  static constexpr std::array<std::string_view, 4> kNames = {"avx512", "avx2", "neon", "portable"};
  return kNames[static_cast<std::size_t>(isa)];
}

std::span<const Isa> available_isas() {
  static std::array<Isa, 4> isas;
  static const std::size_t count = [] {
    std::size_t found = 0;
    for (const Isa isa : {Isa::kAvx512, Isa::kAvx2, Isa::kNeon, Isa::kPortable}) {
      if (is_available(isa)) isas[found++] = isa;
    }
    return found;
  }();
  return {isas.data(), count};
}

Isa active_isa() { return current_isa().load(std::memory_order_relaxed); }

void force_isa(Isa isa) { current_isa() = isa; }

bool has_avx512_bit_algorithms() {
#if HWY_TARGETS & HWY_AVX3
  return active_isa() == Isa::kAvx512 && SEGBIN_CPU_HAS("avx512vbmi") &&
         SEGBIN_CPU_HAS("avx512vbmi2") && SEGBIN_CPU_HAS("avx512bitalg") && SEGBIN_CPU_HAS("gfni");
#else
  return false;
#endif
}

}  // namespace segbin::core
