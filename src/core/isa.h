// Which instruction set the kernels run on.
#pragma once

#include <span>
#include <string_view>

namespace segbin::core {

enum class Isa { kAvx512, kAvx2, kNeon, kPortable };

std::string_view name_of(Isa isa);

/// Those that this processor runs, best first.
std::span<const Isa> available_isas();

/// The one that `SEGBIN_ISA` names, or else the best. Throws if the name is not available.
Isa active_isa();

/// For tests and benchmarks. `isa` must be available, and no call may be running.
void force_isa(Isa isa);

/// Whether the active instruction set is AVX-512 with VBMI, VBMI2, BITALG and GFNI.
bool has_avx512_bit_algorithms();

}  // namespace segbin::core
