#include "acl/heap.h"

#include <cstdint>
#include <cstdlib>
#include <deque>
#include <iterator>
#include <limits>
#include <map>
#include <mutex>
#include <string>
#include <utility>

#include "acl/status.h"

namespace segbin::acl {
namespace {

constexpr std::size_t kAlignment = 64;

// The latest freed blocks are held back from the system, so that their addresses cannot come to
// mean something else, and a use or a second free can be refused.
constexpr std::size_t kMaxQuarantinedBytes = std::size_t{256} << 20;
constexpr std::size_t kMaxQuarantinedBlocks = 4096;

struct Block {
  Pin memory;
  std::size_t size;
  MemoryKind kind;
  bool freed = false;
};

struct Heap {
  std::mutex mutex;
  std::map<std::uintptr_t, Block> blocks;
  std::deque<std::uintptr_t> quarantine;  // Oldest first.
  std::size_t quarantined_bytes = 0;
};

// Never freed, since a program's static destructors may call in.
Heap& heap() {
  static auto* const instance = new Heap;
  return *instance;
}

// CANN rounds a size up to 32 and adds 32, and vector code may read that far. This is no less.
constexpr std::size_t padded(std::size_t size) {
  return (size + 32 + kAlignment - 1) / kAlignment * kAlignment;
}

std::string bytes(std::size_t count) { return std::to_string(count) + " bytes"; }

[[noreturn]] void refuse(const char* name, const std::string& reason) {
  throw Failure(ACL_ERROR_INVALID_PARAM, std::string(name) + " " + reason);
}

// Needs `Heap::mutex`.
void trim_quarantine() {
  Heap& all = heap();
  while (all.quarantined_bytes > kMaxQuarantinedBytes ||
         all.quarantine.size() > kMaxQuarantinedBlocks) {
    all.quarantined_bytes -= all.blocks.extract(all.quarantine.front()).mapped().size;
    all.quarantine.pop_front();
  }
}

}  // namespace

void* allocate_block(MemoryKind kind, std::size_t size) {
  if (size == 0) refuse("size", "must be positive, but is 0");
  const bool addressable = size < std::size_t{std::numeric_limits<std::ptrdiff_t>::max()};
  void* const start = addressable ? std::aligned_alloc(kAlignment, padded(size)) : nullptr;
  if (!start) throw Failure(ACL_ERROR_RT_MEMORY_ALLOCATION, "cannot allocate " + bytes(size));

  Pin memory(start, [](void* pointer) { std::free(pointer); });
  const std::scoped_lock lock(heap().mutex);
  heap().blocks.emplace(reinterpret_cast<std::uintptr_t>(start),
                        Block{std::move(memory), size, kind});
  return start;
}

void free_block(MemoryKind kind, const void* start, const char* name) {
  require_not_null(start, name);
  const std::scoped_lock lock(heap().mutex);
  const auto entry = heap().blocks.find(reinterpret_cast<std::uintptr_t>(start));
  if (entry == heap().blocks.end() || entry->second.kind != kind) {
    refuse(name, std::string("is not the start of a block from ") +
                     (kind == MemoryKind::kDevice ? "aclrtMalloc" : "aclrtMallocHost"));
  }
  Block& block = entry->second;
  if (block.freed) refuse(name, "was already freed");

  heap().quarantine.push_back(entry->first);
  heap().quarantined_bytes += block.size;
  block.freed = true;
  trim_quarantine();
}

Pin pin_range(const void* start, std::size_t size, const char* name) {
  if (size == 0) return nullptr;
  require_not_null(start, name);
  const auto address = reinterpret_cast<std::uintptr_t>(start);

  const std::scoped_lock lock(heap().mutex);
  const auto next = heap().blocks.upper_bound(address);
  if (next == heap().blocks.begin()) return nullptr;
  const auto& [block_address, block] = *std::prev(next);
  const std::size_t offset = address - block_address;
  if (offset >= padded(block.size)) return nullptr;

  if (block.freed) refuse(name, "points into memory that was freed");
  if (offset > block.size || size > block.size - offset) {
    refuse(name, "needs " + bytes(size) + " from offset " + std::to_string(offset) +
                     " of a block that has " + bytes(block.size));
  }
  return block.memory;
}

}  // namespace segbin::acl
