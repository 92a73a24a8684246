#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <future>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "acl/acl_base.h"

namespace segbin::acl {

/// What went wrong in a piece of queued work.
struct Fault {
  int status;
  std::string message;
};

/// Throws the fault, if there is one, as a `Failure`.
void throw_if(const std::optional<Fault>& fault);

/// A stream's state as it passed a point in its queue.
struct Arrival {
  std::chrono::steady_clock::time_point time;
  std::optional<Fault> fault;
};

/// A point in a queue.
using Mark = std::shared_future<Arrival>;

/// Waits for the mark. Throws if it is discarded instead of reached.
const Arrival& arrival_at(const Mark& mark);

/// A queue of work and the thread that runs it, which starts with the first task.
///
/// A task that throws does not stop later ones. The first such fault is kept until it is collected.
class Stream {
 public:
  explicit Stream(aclrtContext context) : context_(context) {}
  ~Stream() { close(); }

  aclrtContext context() const noexcept { return context_; }

  /// `origin` is the name of the C function that queues the work, for its fault.
  void enqueue(const char* origin, std::function<void()> work);

  /// Marks the present end of the queue.
  Mark mark();

  /// Holds back later work until `mark` is reached or discarded.
  void enqueue_wait(Mark mark);

  /// Waits for the work queued so far. Returns false if `timeout` passes first.
  bool wait(std::optional<std::chrono::milliseconds> timeout = std::nullopt);

  /// Returns the fault and clears it.
  std::optional<Fault> collect_fault();

  /// Has the work queued so far skipped, each task with a fault. A running task finishes.
  void discard();

  /// Refuses further work, and waits for the rest. Only one thread may call it.
  void close();

  /// Whether the caller is itself queued work, which would never finish if it waited for itself.
  static bool is_worker_thread() noexcept;

 private:
  struct Task {
    const char* origin;
    std::function<void()> work;
  };

  void serve();
  void run(const Task& task) noexcept;
  bool is_discarding();

  aclrtContext context_;
  std::mutex mutex_;  // Guards all that follows.
  std::condition_variable work_arrived_;
  std::condition_variable work_finished_;
  std::deque<Task> queue_;
  // Counts of tasks since the stream was created.
  std::uint64_t queued_ = 0;
  std::uint64_t finished_ = 0;
  std::uint64_t discarded_ = 0;
  std::optional<Fault> fault_;
  bool closed_ = false;
  std::thread worker_;
};

/// Throws if the caller is queued work. Every C function that waits starts with this.
void require_free_to_wait();

}  // namespace segbin::acl
