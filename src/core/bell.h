#pragma once

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <ctime>

#include "core/clocks.h"

namespace segbin::core {

/// Lets one thread sleep until others have news for it. They never wait for it, as they might with
/// a condition variable, and it never yields its core first, as `std::atomic::wait` does.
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
