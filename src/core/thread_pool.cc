#include "core/thread_pool.h"

#include <pthread.h>
#include <sched.h>
#include <strings.h>
#include <sys/resource.h>

#include <algorithm>
#include <cstdlib>
#include <new>

#include "core/arithmetic.h"
#include "core/clocks.h"
#include "core/limits.h"

namespace segbin::core {
namespace {

using namespace std::chrono_literals;

// Waking a thread takes about this long, so no wait gives up its core sooner.
constexpr Duration kWakeTime = 50us;
// The longest time slice of Linux. A thread that keeps its core for so long has it to itself.
constexpr Duration kTimeSlice = 4ms;
constexpr Duration kWatchPeriod = 1ms;
// Losing the core for less than this is put down to a brief system task, and ignored.
constexpr Duration kLeastRival = 400us;
// Workers that rest stop looking for a free core this long after the last call.
constexpr Duration kPatience = 2s;

/// How long a worker spins for the next call. Under a CPU quota, spinning would use up the quota.
Duration stay_awake_time() {
  const char* policy = std::getenv("OMP_WAIT_POLICY");
  const bool is_passive = policy != nullptr && strcasecmp(policy, "passive") == 0;
  return is_passive || is_held_by_quota() ? kWakeTime : kTimeSlice;
}

template <typename Condition>
bool spin_until(const Condition& holds, WallClock::time_point end) {
  while (!holds()) {
    if (WallClock::now() >= end) return false;
#if defined(__SSE__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    asm volatile("yield");
#endif
  }
  return true;
}

/// Moves this thread to a core other than its own and `taken`, if it may use one. In a virtual
/// machine Linux may wake a thread on a busy core time after time, while another is idle.
void change_core(int taken) {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) return;
  cpu_set_t others = allowed;
  CPU_CLR(sched_getcpu(), &others);
  CPU_CLR(taken, &others);
  if (sched_setaffinity(0, sizeof others, &others) == 0) {
    sched_setaffinity(0, sizeof allowed, &allowed);
  }
}

/// Tells whether this thread has had to share its core since the watch was made.
class CoreWatch {
 public:
  Duration elapsed() const { return WallClock::now() - start_; }
  Duration used() const { return cpu_time() - cpu_time_; }

  // Page faults and a hypervisor take time too, but do not displace the thread.
  bool is_crowded() const {
    const Duration all = elapsed();
    return all - used() > std::max(all / 4, kLeastRival) && displacements() > displacements_;
  }

 private:
  static long displacements() {
    rusage usage{};
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nivcsw;
  }

  WallClock::time_point start_ = WallClock::now();
  Duration cpu_time_ = cpu_time();
  long displacements_ = displacements();
};

}  // namespace

class alignas(kCacheLineBytes) ThreadPool::Worker {
 public:
  /// Throws `std::bad_alloc` if the system has no room for the thread.
  explicit Worker(ThreadPool& pool) : pool_(pool) {
    const auto main = [](void* self) -> void* {
      static_cast<Worker*>(self)->serve();
      return nullptr;
    };
    if (pthread_create(&thread_, nullptr, main, this) != 0) throw std::bad_alloc();
  }

  ~Worker() {
    offer_ = kEnd;
    bell_.ring();
    pthread_join(thread_, nullptr);
  }

  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;

  pid_t id() const { return id_; }
  bool is_resting() const { return is_resting_.load(std::memory_order_relaxed); }
  bool is_done() const { return offer_ == kNone; }

  /// `number` is positive.
  void offer(const std::function<void(int)>& job, int number) {
    job_ = &job;
    offer_ = number;
    bell_.ring();
  }

  /// Does the job that is on offer, unless another thread has begun it. Either may call this.
  void take_offer() {
    int number = offer_;
    if (number <= kNone || !offer_.compare_exchange_strong(number, kBegun)) return;
    (*job_)(number);
    int begun = kBegun;  // A signal handler may have called `exit`, and so ended the worker.
    offer_.compare_exchange_strong(begun, kNone);
    pool_.job_done_.ring();
  }

 private:
  static constexpr int kNone = 0;
  static constexpr int kBegun = -1;
  static constexpr int kEnd = -2;

  bool has_ended() const { return offer_ == kEnd; }
  bool has_news() const {
    const int offer = offer_;
    return offer > kNone || offer == kEnd;
  }

  void leave_callers_core() const {
    if (const int core = pool_.callers_core_; sched_getcpu() == core) change_core(core);
  }

  void serve() {
    id_ = static_cast<pid_t>(syscall(SYS_gettid));
    pthread_setname_np(pthread_self(), "segbin");
    for (WallClock::time_point last_job = WallClock::now(); !has_ended();) {
      leave_callers_core();
      const CoreWatch watch;
      bool is_tired = false;
      while (!is_tired && !has_ended() && watch.elapsed() < kWatchPeriod) {
        // Let a competing thread run now, rather than in the middle of a job that the caller waits
        // for.
        sched_yield();
        const WallClock::time_point end = WallClock::now() + kWakeTime;
        while (spin_until([&] { return has_news(); }, end) && !has_ended()) {
          take_offer();
          last_job = WallClock::now();
          if (last_job >= end) break;
        }
        is_tired = WallClock::now() - last_job >= stay_awake_time_;
      }
      if (watch.is_crowded()) {
        rest();
      } else if (is_tired) {
        while (!has_news()) bell_.sleep([&] { return has_news(); });
        last_job = WallClock::now();
      }
    }
  }

  /// Takes no job until it has a core to itself again, or no call has wanted one for long.
  void rest() {
    is_resting_ = true;
    ++pool_.resting_;
    unsigned requests = pool_.requests_;
    WallClock::time_point last_request = WallClock::now();
    Duration pause = kWatchPeriod;
    for (int back_off = 1; !has_ended() && WallClock::now() - last_request < kPatience;
         back_off = std::min(2 * back_off, 32)) {
      bell_.sleep([&] { return has_ended(); }, std::min(pause, kPatience));
      leave_callers_core();
      const CoreWatch watch;
      while (!has_ended() && watch.elapsed() < kTimeSlice && !watch.is_crowded()) sched_yield();
      if (!watch.is_crowded()) break;
      // Back off until these checks take a few hundredths of a core, however many workers rest.
      pause = std::max(back_off * watch.used(), kWatchPeriod) * pool_.resting_.load();
      change_core(pool_.callers_core_);
      if (requests != pool_.requests_) last_request = WallClock::now();
      requests = pool_.requests_;
    }
    --pool_.resting_;
    is_resting_ = false;
  }

  ThreadPool& pool_;
  const Duration stay_awake_time_ = stay_awake_time();
  const std::function<void(int)>* job_ = nullptr;
  std::atomic<int> offer_ = kNone;  // Or the number of a job.
  std::atomic<bool> is_resting_ = false;
  std::atomic<pid_t> id_ = 0;
  Bell bell_;
  pthread_t thread_{};
};

ThreadPool::ThreadPool() = default;

ThreadPool::~ThreadPool() { workers_.clear(); }

void ThreadPool::grow(int size) noexcept {
  const int before = this->size();
  try {
    workers_.reserve(size);
    while (this->size() < size) workers_.push_back(std::make_unique<Worker>(*this));
  } catch (const std::bad_alloc&) {
    ran_short_ = true;
    workers_.resize(std::max(before, this->size() / 2));  // Half is left to the program.
  }
}

void ThreadPool::run(int jobs, const std::function<void(int)>& job) noexcept {
  callers_core_.store(sched_getcpu(), std::memory_order_relaxed);
  if (size() < jobs - 1 && !ran_short_) grow(jobs - 1);
  int offered = 1;
  auto last = workers_.begin();
  for (; offered < jobs && last != workers_.end(); ++last) {
    if (!(*last)->is_resting()) (*last)->offer(job, offered++);
  }

  const WallClock::time_point start = WallClock::now();
  job(0);
  for (int number = offered; number < jobs; ++number) job(number);
  for (auto worker = workers_.begin(); worker != last; ++worker) (*worker)->take_offer();

  // The other jobs should end about now, so spin. A worker that is much later has lost its core,
  // and sleeping frees this one for it.
  const WallClock::time_point now = WallClock::now();
  const WallClock::time_point end = now + std::clamp(now - start, kWakeTime, kTimeSlice);
  for (auto worker = workers_.begin(); worker != last; ++worker) {
    const auto is_done = [&] { return (*worker)->is_done(); };
    while (!spin_until(is_done, end)) job_done_.sleep(is_done);
  }
}

int ThreadPool::free_threads(int wanted) {
  const int resting = resting_.load(std::memory_order_relaxed);
  if (resting == 0) return wanted;
  callers_core_.store(sched_getcpu(), std::memory_order_relaxed);
  requests_.store(requests_.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
  return std::min(wanted, std::max(wanted, size() + 1) - resting);
}

bool ThreadPool::has_worker(pid_t thread) const {
  return std::ranges::any_of(workers_, [&](const auto& worker) { return worker->id() == thread; });
}

}  // namespace segbin::core
