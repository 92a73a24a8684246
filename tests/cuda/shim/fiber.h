#pragma once

#include <functional>

namespace shim {

/// A call that can pause, on a stack of its own.
class Fiber {
 public:
  /// Goes on from the last pause, or else starts `body`. Returns whether it paused again.
  bool run(const std::function<void()>& body);

  /// From within `body`, returns to the caller of `run`.
  void pause();

 private:
  struct Stack;

  Stack* stack_ = nullptr;  // Lent from the start of the call to its end.
};

}  // namespace shim
