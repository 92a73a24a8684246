#include "core/scratch.h"

#include <cstdlib>
#include <new>

#include "core/fail.h"
#include "core/memory.h"

namespace segbin::core {
namespace {

/// The default allocator. It is only ever asked for malloc's own alignment.
class Heap final : public std::pmr::memory_resource {
  void* do_allocate(std::size_t bytes, std::size_t /*alignment*/) override {
    void* block = std::malloc(bytes);
    if (block == nullptr) throw std::bad_alloc();
    advise_huge_pages(block, static_cast<std::int64_t>(bytes));
    return block;
  }

  void do_deallocate(void* block, std::size_t /*bytes*/, std::size_t /*alignment*/) override {
    std::free(block);
  }

  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }
};

std::pmr::memory_resource* heap() {
  // Never destroyed, as other threads may still be calling while the process exits.
  alignas(Heap) static std::byte storage[sizeof(Heap)];
  static Heap* const instance = new (storage) Heap;
  return instance;
}

}  // namespace

Scratch::Scratch(std::string_view op, std::size_t bytes, const Context& context) : bytes_(bytes) {
  if (bytes == 0) return;
  if (context.workspace) {
    if (context.workspace->size() < bytes) {
      fail(ErrorCode::kWorkspaceTooSmall, op, "workspace must hold ", bytes, " bytes, got ",
           context.workspace->size());
    }
    block_ = context.workspace->data();
  } else {
    allocator_ = context.allocator != nullptr ? context.allocator : heap();
    try {
      block_ = allocator_->allocate(bytes);
    } catch (const std::bad_alloc&) {
      fail(ErrorCode::kOutOfMemory, op, "cannot allocate ", bytes, " bytes of scratch memory");
    }
  }
  aligned_ = align_to_cache_line(block_);
}

Scratch::~Scratch() {
  if (allocator_ != nullptr) allocator_->deallocate(block_, bytes_);
}

}  // namespace segbin::core
