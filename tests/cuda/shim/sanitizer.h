// Tells AddressSanitizer, in a build that has it, what it cannot see for itself.
#pragma once

#include <cstddef>
#include <span>

// These are null without the sanitizer.
extern "C" {
[[gnu::weak]] void __asan_poison_memory_region(const volatile void*, std::size_t);
[[gnu::weak]] void __asan_unpoison_memory_region(const volatile void*, std::size_t);
[[gnu::weak]] void __sanitizer_start_switch_fiber(void**, const void*, std::size_t);
[[gnu::weak]] void __sanitizer_finish_switch_fiber(void*, const void**, std::size_t*);
}

namespace shim {

inline bool has_address_sanitizer() { return __asan_poison_memory_region != nullptr; }

inline void poison(std::span<std::byte> bytes) {
  if (has_address_sanitizer()) __asan_poison_memory_region(bytes.data(), bytes.size());
}

inline void unpoison(std::span<std::byte> bytes) {
  if (has_address_sanitizer()) __asan_unpoison_memory_region(bytes.data(), bytes.size());
}

inline void start_stack_switch(void** saved, const void* to, std::size_t bytes) {
  if (has_address_sanitizer()) __sanitizer_start_switch_fiber(saved, to, bytes);
}

inline void finish_stack_switch(void* saved, const void** from, std::size_t* bytes) {
  if (has_address_sanitizer()) __sanitizer_finish_switch_fiber(saved, from, bytes);
}

}  // namespace shim
