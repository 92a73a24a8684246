#include "shim/memory.h"

#include <sys/mman.h>

#include <algorithm>
#include <set>

#include "shim/kernel.h"
#include "shim/sanitizer.h"

namespace shim {
namespace {

using segbin::test::kFiller;

constexpr std::size_t kAlignment = 16;

bool device_is_running = false;

std::set<const Memory*>& all_memory() {
  static auto* const all = new std::set<const Memory*>;  // A result may outlive static objects.
  return *all;
}

}  // namespace

Memory::Memory(std::size_t bytes) : pages_(std::max<std::size_t>(bytes, 1)) {
  const std::span<std::byte> all = pages_.bytes();
  const std::size_t start = (all.size() - bytes) / kAlignment * kAlignment;
  bytes_ = all.subspan(start, bytes);
  margins_[0] = all.first(start);
  margins_[1] = all.subspan(start + bytes);
  std::ranges::fill(all, kFiller);
  for (const auto margin : margins_) poison(margin);
  if (!device_is_running) set_accessible(false);
  all_memory().insert(this);
}

Memory::~Memory() {
  all_memory().erase(this);
  if (!device_is_running) set_accessible(true);
  for (const auto margin : margins_) {
    unpoison(margin);
    if (!segbin::test::is_untouched(margin)) fault("a kernel wrote outside its memory");
  }
}

void Memory::soil() const { std::ranges::fill(bytes_, kFiller); }

void Memory::set_accessible(bool is_accessible) const {
  if (pages_.bytes().empty()) return;
  const int protection = is_accessible ? PROT_READ | PROT_WRITE : PROT_NONE;
  if (mprotect(pages_.bytes().data(), pages_.bytes().size(), protection) != 0) {
    fault("mprotect failed");
  }
}

DeviceAccess::DeviceAccess() {
  device_is_running = true;
  for (const Memory* memory : all_memory()) memory->set_accessible(true);
}

DeviceAccess::~DeviceAccess() {
  device_is_running = false;
  for (const Memory* memory : all_memory()) memory->set_accessible(false);
}

}  // namespace shim
