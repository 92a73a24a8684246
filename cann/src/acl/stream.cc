#include "acl/stream.h"

#include <memory>
#include <new>
#include <utility>

#include "acl/status.h"

namespace segbin::acl {
namespace {

// How soon a stream that waits for another notices that its own work was discarded.
constexpr std::chrono::milliseconds kDiscardCheckInterval{10};

thread_local bool is_worker = false;

Fault current_fault(const char* origin) noexcept {
  const Diagnosis diagnosis = diagnose_current_exception();
  try {
    return {diagnosis.status,
            std::string("work queued by ") + origin + " failed: " + diagnosis.message};
  } catch (const std::bad_alloc&) {
    return {diagnosis.status, {}};
  }
}

}  // namespace

void throw_if(const std::optional<Fault>& fault) {
  if (fault) throw Failure(fault->status, fault->message);
}

void require_free_to_wait() {
  if (is_worker) {
    throw Failure(ACL_ERROR_RT_FEATURE_NOT_SUPPORT,
                  "a host function may not wait for a stream or an event");
  }
}

bool Stream::is_worker_thread() noexcept { return is_worker; }

void Stream::enqueue(const char* origin, std::function<void()> work) {
  const std::scoped_lock lock(mutex_);
  if (closed_) throw Failure(ACL_ERROR_RT_PARAM_INVALID, "stream was destroyed during the call");
  if (!worker_.joinable()) worker_ = std::thread(&Stream::serve, this);
  queue_.push_back({origin, std::move(work)});
  ++queued_;
  work_arrived_.notify_one();
}

Mark Stream::mark() {
  auto promise = std::make_shared<std::promise<Arrival>>();
  Mark point = promise->get_future();
  enqueue("aclrtRecordEvent", [this, promise = std::move(promise)] {
    const std::scoped_lock lock(mutex_);
    promise->set_value({std::chrono::steady_clock::now(), fault_});
  });
  return point;
}

void Stream::enqueue_wait(Mark mark) {
  enqueue("aclrtStreamWaitEvent", [this, mark = std::move(mark)] {
    while (mark.wait_for(kDiscardCheckInterval) != std::future_status::ready) {
      if (is_discarding()) return;
    }
    arrival_at(mark);
  });
}

const Arrival& arrival_at(const Mark& mark) {
  try {
    return mark.get();
  } catch (const std::future_error&) {
    throw Failure(ACL_ERROR_RT_PARAM_INVALID,
                  "the event's stream was destroyed by force before it reached the event");
  }
}

bool Stream::wait(std::optional<std::chrono::milliseconds> timeout) {
  std::unique_lock lock(mutex_);
  const auto done = [this, target = queued_] { return finished_ >= target; };
  if (timeout) return work_finished_.wait_for(lock, *timeout, done);
  work_finished_.wait(lock, done);
  return true;
}

std::optional<Fault> Stream::collect_fault() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(fault_, std::nullopt);
}

void Stream::discard() {
  const std::scoped_lock lock(mutex_);
  discarded_ = queued_;
}

bool Stream::is_discarding() {
  const std::scoped_lock lock(mutex_);
  return finished_ < discarded_;
}

void Stream::close() {
  {
    const std::scoped_lock lock(mutex_);
    closed_ = true;
  }
  work_arrived_.notify_one();
  if (worker_.joinable()) worker_.join();
}

void Stream::serve() {
  is_worker = true;
  std::unique_lock lock(mutex_);
  while (true) {
    work_arrived_.wait(lock, [this] { return closed_ || !queue_.empty(); });
    if (queue_.empty()) return;
    Task task = std::move(queue_.front());
    queue_.pop_front();
    lock.unlock();
    run(task);
    task.work = nullptr;  // Lets go of the task's memory before anyone learns that it is done.
    lock.lock();
    ++finished_;
    work_finished_.notify_all();
  }
}

void Stream::run(const Task& task) noexcept {
  try {
    if (is_discarding()) throw Failure(ACL_ERROR_RT_PARAM_INVALID, "it was discarded");
    task.work();
  } catch (...) {
    const std::scoped_lock lock(mutex_);
    if (!fault_) fault_ = current_fault(task.origin);
  }
}

}  // namespace segbin::acl
