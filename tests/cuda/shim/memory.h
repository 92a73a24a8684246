#pragma once

#include <cstddef>
#include <span>

#include "support/memory.h"

namespace shim {

/// Global or shared memory. It starts dirty, and ends within 15 bytes of a guard page. A write to
/// the margins is found when it is freed, and any access to them at once by AddressSanitizer.
/// The host faults on touching it, except within a `DeviceAccess`.
class Memory {
 public:
  explicit Memory(std::size_t bytes);
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;
  ~Memory();

  void* data() const { return bytes_.data(); }
  void soil() const;

 private:
  friend class DeviceAccess;

  void set_accessible(bool is_accessible) const;

  segbin::test::GuardedPages pages_;
  std::span<std::byte> bytes_;
  std::span<std::byte> margins_[2];
};

class DeviceAccess {
 public:
  DeviceAccess();
  DeviceAccess(const DeviceAccess&) = delete;
  DeviceAccess& operator=(const DeviceAccess&) = delete;
  ~DeviceAccess();
};

}  // namespace shim
