#pragma once

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <ctime>

#include "core/clocks.h"

namespace segbin::core {

/// Lets one thread sleep until another wakes it. Unlike with a condition variable, the waking
/// thread takes no lock. Unlike with `std::atomic::wait`, the sleeper does not yield its core
/// first.
class Bell {
 public:
  /// Sleeps unless `has_news()`, which reads atomics. It may return early.
  template <typename HasNews>
  void sleep(const HasNews& has_news, Duration at_most = std::chrono::hours(1)) {
    const timespec timeout{at_most.count() / std::nano::den, at_most.count() % std::nano::den};
    is_asleep_ = 1;
    if (!has_news()) syscall(SYS_futex, &is_asleep_, FUTEX_WAIT_PRIVATE, 1, &timeout);
    is_asleep_ = 0;
  }

  /// To be called after the news is stored.
  void ring() {
    if (is_asleep_ == 1 && is_asleep_.exchange(0) == 1) {
      syscall(SYS_futex, &is_asleep_, FUTEX_WAKE_PRIVATE, 1);
    }
  }

 private:
  std::atomic<int> is_asleep_ = 0;
};

}  // namespace segbin::core
