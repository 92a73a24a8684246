// The blocks that `aclrtMalloc` and `aclrtMallocHost` have given out.
#pragma once

#include <cstddef>
#include <memory>

namespace segbin::acl {

enum class MemoryKind { kDevice, kHost };

/// Keeps a block's memory allocated, even after the program frees it.
using Pin = std::shared_ptr<const void>;

void* allocate_block(MemoryKind kind, std::size_t size);

/// `name` is the argument's, for the message.
void free_block(MemoryKind kind, const void* start, const char* name);

/// Throws if the range starts at null or in a freed block, or runs past the end of its block.
/// The pin is empty for an empty range, and for one in the program's own memory.
Pin pin_range(const void* start, std::size_t size, const char* name);

}  // namespace segbin::acl
