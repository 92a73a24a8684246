#pragma once

#include <filesystem>
#include <set>
#include <string>

namespace segbin::test {

/// Those of every thread in this process.
inline std::set<std::string> thread_ids() {
  std::set<std::string> ids;
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
    ids.insert(task.path().filename());
  }
  return ids;
}

}  // namespace segbin::test
