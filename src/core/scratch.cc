#include "core/scratch.h"

#include <new>

#include "core/fail.h"

namespace segbin::core {

Scratch::Scratch(std::string_view op, std::size_t bytes, const Context& context) : bytes_(bytes) {
  if (bytes == 0) return;
  if (context.workspace) {
    if (context.workspace->size() < bytes) {
      fail(ErrorCode::kWorkspaceTooSmall, {op, "workspace"}, "must hold ", bytes, " bytes, got ",
           context.workspace->size());
    }
    block_ = context.workspace->data();
  } else if (context.allocator == nullptr && bytes <= sizeof small_) {
    block_ = small_;
  } else {
    try {
      allocator_ = context.allocator;
      block_ = allocator_ != nullptr ? allocator_->allocate(bytes) : own_.emplace(bytes).data();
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
