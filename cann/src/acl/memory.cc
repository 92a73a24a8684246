#include <cstring>
#include <string>

#include "acl/acl_rt.h"
#include "acl/device.h"
#include "acl/heap.h"
#include "acl/status.h"

namespace segbin::acl {
namespace {

void require_room(std::size_t count, std::size_t room, const char* room_name) {
  if (count > room) {
    throw Failure(ACL_ERROR_INVALID_PARAM, "count is " + std::to_string(count) + " bytes, but " +
                                               room_name + " is " + std::to_string(room));
  }
}

// These two check their arguments now, and return the work to be done now or on a stream.

auto checked_copy(void* dst, std::size_t room, const void* src, std::size_t count) {
  require_room(count, room, "destMax");
  return [=, dst_pin = pin_range(dst, count, "dst"), src_pin = pin_range(src, count, "src")] {
    if (count > 0) std::memmove(dst, src, count);
  };
}

auto checked_fill(void* dst, std::size_t room, std::int32_t value, std::size_t count) {
  require_room(count, room, "maxCount");
  return [=, pin = pin_range(dst, count, "devPtr")] {
    if (count > 0) std::memset(dst, value, count);
  };
}

}  // namespace
}  // namespace segbin::acl

using namespace segbin::acl;

aclError aclrtMalloc(void** devPtr, size_t size, aclrtMemMallocPolicy /*policy*/) {
  return runtime_call(__func__, [&] {
    require_not_null(devPtr, "devPtr");
    require_context();
    *devPtr = allocate_block(MemoryKind::kDevice, size);
  });
}

aclError aclrtMallocHost(void** hostPtr, size_t size) {
  return runtime_call(__func__, [&] {
    require_not_null(hostPtr, "hostPtr");
    *hostPtr = allocate_block(MemoryKind::kHost, size);
  });
}

aclError aclrtFree(void* devPtr) {
  return runtime_call(__func__, [&] { free_block(MemoryKind::kDevice, devPtr, "devPtr"); });
}

aclError aclrtFreeHost(void* hostPtr) {
  return runtime_call(__func__, [&] { free_block(MemoryKind::kHost, hostPtr, "hostPtr"); });
}

aclError aclrtMemcpy(void* dst, size_t destMax, const void* src, size_t count,
                     aclrtMemcpyKind /*kind*/) {
  return runtime_call(__func__, [&] { checked_copy(dst, destMax, src, count)(); });
}

aclError aclrtMemcpyAsync(void* dst, size_t destMax, const void* src, size_t count,
                          aclrtMemcpyKind /*kind*/, aclrtStream stream) {
  const char* const origin = __func__;
  return runtime_call(origin, [&] {
    resolve_stream(stream)->enqueue(origin, checked_copy(dst, destMax, src, count));
  });
}

aclError aclrtMemset(void* devPtr, size_t maxCount, int32_t value, size_t count) {
  return runtime_call(__func__, [&] { checked_fill(devPtr, maxCount, value, count)(); });
}

aclError aclrtMemsetAsync(void* devPtr, size_t maxCount, int32_t value, size_t count,
                          aclrtStream stream) {
  const char* const origin = __func__;
  return runtime_call(origin, [&] {
    resolve_stream(stream)->enqueue(origin, checked_fill(devPtr, maxCount, value, count));
  });
}
