#pragma once

#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "shim/memory.h"

namespace shim {

using Work = std::function<void()>;

struct Graph {
  std::vector<Work> steps;
};

/// Does its work as late as it may, while the default stream does its own at once. So work that is
/// put on the wrong one runs out of order, and a result that is not waited for is not there.
struct Stream {
  void add(Work work) { (capture ? capture->steps : pending).push_back(std::move(work)); }

  void finish() {
    if (pending.empty()) return;
    const DeviceAccess access;
    for (Work& work : std::exchange(pending, {})) std::exchange(work, nullptr)();
  }

  int device = 0;
  std::vector<Work> pending;
  std::optional<Graph> capture;
};

}  // namespace shim
