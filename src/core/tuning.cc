#include "core/tuning.h"

#include <unistd.h>

#include <algorithm>

namespace segbin::core {
namespace {

Tuning measure_machine() {
  // These cache sizes apply if the system reports none, as on most Arm machines. Handing work
  // to a waiting thread and joining it again takes 1 to 2 us on Zen 5.
  Tuning machine{.core_cache_bytes = 1 << 20,
                 .shared_cache_bytes = 32 << 20,
                 .min_nanoseconds_per_thread = 4000};
#ifdef _SC_LEVEL2_CACHE_SIZE
  if (const long bytes = sysconf(_SC_LEVEL2_CACHE_SIZE); bytes > 0) {
    machine.core_cache_bytes = bytes;
  }
  if (const long bytes = sysconf(_SC_LEVEL3_CACHE_SIZE); bytes > 0) {
    // Servers report the sum over all their dies, of which a core reaches only its own.
    machine.shared_cache_bytes = std::min(bytes, 32L << 20);
  }
#endif
#ifdef __x86_64__
  __builtin_cpu_init();           // This may run before the constructor that would call it.
  if (__builtin_cpu_is("amd")) {  // As measured on Zen 3. The defaults are those of Xeons.
    machine.needs_prefetch_hints = false;
    machine.fetches_rows_once = true;
    machine.cached_read_cost = 0.33;
    machine.shared_read_cost = 1.25;
    machine.prefetched_miss_cost = 0.5;
  }
#endif
  return machine;
}

}  // namespace

Tuning& tuning() {
  static Tuning current = measure_machine();
  return current;
}

}  // namespace segbin::core
