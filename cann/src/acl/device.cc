#include "acl/device.h"

#include <unistd.h>

#include <chrono>
#include <cstdlib>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "acl/acl_rt.h"
#include "acl/handle_table.h"
#include "acl/status.h"

namespace segbin::acl {
namespace {

using Streams = std::vector<std::shared_ptr<Stream>>;

struct DeviceContext {
  aclrtStream default_stream = nullptr;
};

void stop_work_at_exit();

struct Device {
  Device() { std::atexit(stop_work_at_exit); }

  const pid_t process = getpid();
  HandleTable<Stream> streams{ACL_ERROR_INVALID_PARAM, ACL_ERROR_RT_PARAM_INVALID,
                              "was destroyed, or is not a stream"};
  // Guards what follows, and is held while adding a stream so that none outlives its context.
  // It is never held while waiting for work.
  std::mutex mutex;
  HandleTable<DeviceContext> contexts{ACL_ERROR_INVALID_PARAM, ACL_ERROR_RT_PARAM_INVALID,
                                      "was destroyed, or is not a context"};
  aclrtContext default_context = nullptr;
  std::int64_t default_context_users = 0;
};

Device& device() {
  static auto* const instance = new Device;
  return *instance;
}

thread_local aclrtContext current_context = nullptr;

// Work left in a queue may refer to variables of `main`, which are gone by now.
void stop_work_at_exit() {
  const bool forked = getpid() != device().process;  // A child has the queues but not the threads.
  if (forked || Stream::is_worker_thread()) return;
  const Streams streams = device().streams.all();
  for (const auto& stream : streams) stream->discard();
  for (const auto& stream : streams) stream->wait();
}

void require_device(std::int32_t id) {
  if (id != 0) {
    throw Failure(ACL_ERROR_RT_INVALID_DEVICEID,
                  "deviceId must be 0, the only device, but is " + std::to_string(id));
  }
}

std::shared_ptr<DeviceContext> this_threads_context() {
  auto context = device().contexts.find(current_context);
  if (!context) {
    throw Failure(ACL_ERROR_RT_CONTEXT_NULL,
                  "this thread has no current context; call aclrtSetDevice, aclrtCreateContext or "
                  "aclrtSetCurrentContext first");
  }
  return context;
}

// Needs `Device::mutex`.
aclrtContext add_context() {
  const auto context = std::make_shared<DeviceContext>();
  aclrtContext handle = device().contexts.add(context);
  context->default_stream = device().streams.add(std::make_shared<Stream>(handle));
  return handle;
}

// Needs `Device::mutex`. Returns the context's streams, to be closed once that is released.
Streams remove_context(aclrtContext handle) {
  device().contexts.remove(handle, "context");
  return device().streams.remove_if(
      [handle](const Stream& stream) { return stream.context() == handle; });
}

void throw_first_fault(const Streams& streams) {
  std::optional<Fault> first;
  for (const auto& stream : streams) {
    std::optional<Fault> fault = stream->collect_fault();
    if (!first) first = std::move(fault);
  }
  throw_if(first);
}

void close_all(const Streams& streams) {
  for (const auto& stream : streams) stream->close();
  throw_first_fault(streams);
}

void create_stream(aclrtStream* stream) {
  require_not_null(stream, "stream");
  const std::scoped_lock lock(device().mutex);
  require_context();
  *stream = device().streams.add(std::make_shared<Stream>(current_context));
}

std::shared_ptr<Stream> remove_stream(aclrtStream handle) {
  require_free_to_wait();
  require_not_null(handle, "stream");
  resolve_stream(handle);
  return device().streams.remove(handle, "stream");
}

void synchronize_stream(aclrtStream handle, std::int32_t timeout) {
  require_free_to_wait();
  if (timeout < -1) {
    throw Failure(ACL_ERROR_INVALID_PARAM,
                  "timeout must be -1 or more, but is " + std::to_string(timeout));
  }
  const auto stream = resolve_stream(handle);
  if (timeout == -1) {
    stream->wait();
  } else if (!stream->wait(std::chrono::milliseconds(timeout))) {
    throw Failure(ACL_ERROR_RT_STREAM_SYNC_TIMEOUT,
                  "the stream is still busy after " + std::to_string(timeout) + " ms");
  }
  throw_if(stream->collect_fault());
}

}  // namespace

void require_context() { this_threads_context(); }

std::shared_ptr<Stream> resolve_stream(aclrtStream handle) {
  const auto context = this_threads_context();
  auto stream = device().streams.get(handle ? handle : context->default_stream, "stream");
  if (stream->context() != current_context) {
    throw Failure(ACL_ERROR_RT_STREAM_CONTEXT, "stream does not belong to the current context");
  }
  return stream;
}

void synchronize_all_streams() {
  require_free_to_wait();
  const Streams streams = device().streams.all();
  for (const auto& stream : streams) stream->wait();
  throw_first_fault(streams);
}

}  // namespace segbin::acl

using namespace segbin::acl;

aclError aclrtGetDeviceCount(uint32_t* count) {
  return runtime_call(__func__, [&] {
    require_not_null(count, "count");
    *count = 1;
  });
}

aclError aclrtSetDevice(int32_t deviceId) {
  return runtime_call(__func__, [&] {
    require_device(deviceId);
    const std::scoped_lock lock(device().mutex);
    if (device().default_context_users == 0) device().default_context = add_context();
    ++device().default_context_users;
    current_context = device().default_context;
  });
}

aclError aclrtResetDevice(int32_t deviceId) {
  return runtime_call(__func__, [&] {
    require_free_to_wait();
    require_device(deviceId);
    std::unique_lock lock(device().mutex);
    if (device().default_context_users == 0 || --device().default_context_users > 0) return;
    const Streams streams = remove_context(std::exchange(device().default_context, nullptr));
    lock.unlock();
    close_all(streams);
  });
}

aclError aclrtGetDevice(int32_t* deviceId) {
  return runtime_call(__func__, [&] {
    require_not_null(deviceId, "deviceId");
    require_context();
    *deviceId = 0;
  });
}

aclError aclrtSynchronizeDevice() {
  return runtime_call(__func__, [] {
    require_context();
    synchronize_all_streams();
  });
}

aclError aclrtCreateContext(aclrtContext* context, int32_t deviceId) {
  return runtime_call(__func__, [&] {
    require_not_null(context, "context");
    require_device(deviceId);
    const std::scoped_lock lock(device().mutex);
    *context = current_context = add_context();
  });
}

aclError aclrtDestroyContext(aclrtContext context) {
  return runtime_call(__func__, [&] {
    require_free_to_wait();
    require_not_null(context, "context");
    std::unique_lock lock(device().mutex);
    if (context == device().default_context) {
      throw Failure(ACL_ERROR_INVALID_PARAM,
                    "context is the device's default one, which aclrtResetDevice destroys");
    }
    const Streams streams = remove_context(context);
    lock.unlock();
    close_all(streams);
  });
}

aclError aclrtSetCurrentContext(aclrtContext context) {
  return runtime_call(__func__, [&] {
    device().contexts.get(context, "context");
    current_context = context;
  });
}

aclError aclrtGetCurrentContext(aclrtContext* context) {
  return runtime_call(__func__, [&] {
    require_not_null(context, "context");
    require_context();
    *context = current_context;
  });
}

aclError aclrtCreateStream(aclrtStream* stream) {
  return runtime_call(__func__, [&] { create_stream(stream); });
}

aclError aclrtCreateStreamWithConfig(aclrtStream* stream, uint32_t /*priority*/,
                                     uint32_t /*flag*/) {
  return runtime_call(__func__, [&] { create_stream(stream); });
}

aclError aclrtDestroyStream(aclrtStream stream) {
  return runtime_call(__func__, [&] { close_all({remove_stream(stream)}); });
}

aclError aclrtDestroyStreamForce(aclrtStream stream) {
  return runtime_call(__func__, [&] {
    const auto removed = remove_stream(stream);
    removed->discard();
    removed->close();
  });
}

aclError aclrtSynchronizeStream(aclrtStream stream) {
  return runtime_call(__func__, [&] { synchronize_stream(stream, -1); });
}

aclError aclrtSynchronizeStreamWithTimeout(aclrtStream stream, int32_t timeout) {
  return runtime_call(__func__, [&] { synchronize_stream(stream, timeout); });
}

aclError aclrtLaunchHostFunc(aclrtStream stream, aclrtHostFunc fn, void* args) {
  const char* const origin = __func__;
  return runtime_call(origin, [&] {
    require_not_null(fn, "fn");
    resolve_stream(stream)->enqueue(origin, [fn, args] { fn(args); });
  });
}
