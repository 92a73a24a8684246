#include "core/thread_probe.h"

#include <pthread.h>

#include <cctype>
#include <cstdlib>
#include <memory>
#include <mutex>
#include <new>
#include <string_view>

namespace segbin::core {
namespace {

// libgomp takes about 1.5 KiB for a team, and 250 bytes more for each of at most 1024 threads.
constexpr std::size_t kTeamRecordBytes = 320 << 10;

/// What `OMP_STACKSIZE` asks for, or 0. It is a number of KiB, unless B, M or G follows.
std::size_t requested_stack_bytes() {
  const char* text = std::getenv("OMP_STACKSIZE");
  if (text == nullptr) text = std::getenv("GOMP_STACKSIZE");
  if (text == nullptr) return 0;
  char* unit = nullptr;
  const std::size_t number = std::strtoull(text, &unit, 10);
  while (*unit == ' ') ++unit;
  const std::size_t power = std::string_view("bkmg").find(static_cast<char>(std::tolower(*unit)));
  return number << 10 * (power == std::string_view::npos ? 1 : power);
}

void* pass_through(void* gate) {
  const std::lock_guard lock(*static_cast<std::mutex*>(gate));
  return nullptr;
}

}  // namespace

int count_startable_threads(int most) {
  const std::unique_ptr<pthread_t[]> threads(
      new (std::nothrow) pthread_t[most + kTeamRecordBytes / sizeof(pthread_t)]);
  if (threads == nullptr) return 0;

  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, requested_stack_bytes());  // Refuses 0, as it should.
  std::mutex gate;                                                  // Keeps them all alive at once.
  int started = 0;
  gate.lock();
  while (started < most &&
         pthread_create(&threads[started], &attributes, pass_through, &gate) == 0) {
    ++started;
  }
  gate.unlock();
  for (int i = 0; i < started; ++i) pthread_join(threads[i], nullptr);
  pthread_attr_destroy(&attributes);
  return started;
}

}  // namespace segbin::core
