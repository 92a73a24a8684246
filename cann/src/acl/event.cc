#include <chrono>
#include <memory>
#include <mutex>
#include <string>
#include <utility>

#include "acl/acl_rt.h"
#include "acl/device.h"
#include "acl/handle_table.h"
#include "acl/status.h"
#include "acl/stream.h"

namespace segbin::acl {
namespace {

// A wait copies the mark, so it can only be for work queued before it, and streams cannot deadlock.
class Event {
 public:
  /// Not `valid()` if there is no record.
  Mark mark() const {
    const std::scoped_lock lock(mutex_);
    return mark_;
  }

  void set_mark(Mark mark) {
    const std::scoped_lock lock(mutex_);
    mark_ = std::move(mark);
  }

 private:
  mutable std::mutex mutex_;
  Mark mark_;
};

HandleTable<Event>& events() {
  static auto* const table = new HandleTable<Event>(
      ACL_ERROR_INVALID_PARAM, ACL_ERROR_RT_PARAM_INVALID, "was destroyed, or is not an event");
  return *table;
}

void create_event(aclrtEvent* event) {
  require_not_null(event, "event");
  require_context();
  *event = events().add(std::make_shared<Event>());
}

bool is_complete(const Mark& mark) {
  return mark.valid() && mark.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
}

std::chrono::steady_clock::time_point completion_time(aclrtEvent event, const char* name) {
  const Mark mark = events().get(event, name)->mark();
  if (!is_complete(mark)) {
    throw Failure(ACL_ERROR_RT_PARAM_INVALID,
                  std::string(name) + " is not complete; record it and synchronise first");
  }
  return arrival_at(mark).time;
}

}  // namespace
}  // namespace segbin::acl

using namespace segbin::acl;

aclError aclrtCreateEvent(aclrtEvent* event) {
  return runtime_call(__func__, [&] { create_event(event); });
}

aclError aclrtCreateEventWithFlag(aclrtEvent* event, uint32_t /*flag*/) {
  return runtime_call(__func__, [&] { create_event(event); });
}

aclError aclrtCreateEventExWithFlag(aclrtEvent* event, uint32_t /*flag*/) {
  return runtime_call(__func__, [&] { create_event(event); });
}

aclError aclrtDestroyEvent(aclrtEvent event) {
  return runtime_call(__func__, [&] { events().remove(event, "event"); });
}

aclError aclrtRecordEvent(aclrtEvent event, aclrtStream stream) {
  return runtime_call(__func__, [&] {
    const auto target = events().get(event, "event");
    target->set_mark(resolve_stream(stream)->mark());
  });
}

aclError aclrtResetEvent(aclrtEvent event, aclrtStream stream) {
  return runtime_call(__func__, [&] {
    resolve_stream(stream);
    events().get(event, "event")->set_mark({});
  });
}

aclError aclrtStreamWaitEvent(aclrtStream stream, aclrtEvent event) {
  return runtime_call(__func__, [&] {
    const auto waiter = resolve_stream(stream);
    Mark mark = events().get(event, "event")->mark();
    if (mark.valid()) waiter->enqueue_wait(std::move(mark));
  });
}

aclError aclrtSynchronizeEvent(aclrtEvent event) {
  return runtime_call(__func__, [&] {
    require_free_to_wait();
    const Mark mark = events().get(event, "event")->mark();
    if (mark.valid()) throw_if(arrival_at(mark).fault);
  });
}

aclError aclrtQueryEventStatus(aclrtEvent event, aclrtEventRecordedStatus* status) {
  return runtime_call(__func__, [&] {
    require_not_null(status, "status");
    *status = is_complete(events().get(event, "event")->mark())
                  ? ACL_EVENT_RECORDED_STATUS_COMPLETE
                  : ACL_EVENT_RECORDED_STATUS_NOT_READY;
  });
}

aclError aclrtEventElapsedTime(float* ms, aclrtEvent start, aclrtEvent end) {
  return runtime_call(__func__, [&] {
    require_not_null(ms, "ms");
    const auto started = completion_time(start, "start");
    *ms = std::chrono::duration<float, std::milli>(completion_time(end, "end") - started).count();
  });
}
