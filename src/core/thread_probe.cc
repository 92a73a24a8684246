#include "core/thread_probe.h"

#include <dirent.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cctype>
#include <cstdio>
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

/// Its file starts with the thread's number, its name in brackets, and a letter for its state.
bool is_running(pid_t thread) {
  std::array<char, 64> text{};
  std::snprintf(text.data(), text.size(), "/proc/self/task/%d/stat", thread);
  const int file = open(text.data(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return false;
  const ssize_t size = read(file, text.data(), text.size());
  close(file);
  return size > 0 && std::string_view(text.data(), size).find(") R ") != std::string_view::npos;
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

bool is_other_thread_running(const std::function<bool(pid_t)>& is_known) {
  DIR* const folder = opendir("/proc/self/task");
  if (folder == nullptr) return false;
  const auto self = static_cast<pid_t>(syscall(SYS_gettid));
  bool found = false;
  for (const dirent* entry = readdir(folder); entry != nullptr && !found; entry = readdir(folder)) {
    const auto thread = static_cast<pid_t>(std::strtol(entry->d_name, nullptr, 10));
    found = thread > 0 && thread != self && !is_known(thread) && is_running(thread);
  }
  closedir(folder);
  return found;
}

}  // namespace segbin::core
