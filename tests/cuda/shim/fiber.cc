// A fortified longjmp refuses to change stacks.
#undef _FORTIFY_SOURCE

#include "shim/fiber.h"

#include <ucontext.h>

#include <csetjmp>
#include <cstddef>
#include <deque>
#include <utility>
#include <vector>

#include "shim/sanitizer.h"
#include "support/memory.h"

namespace shim {
namespace {

constexpr std::size_t kStackBytes = 128 << 10;

/// Where one side of a switch left off. `swapcontext` would make a system call at each.
struct Side {
  std::jmp_buf registers;
  const void* stack = nullptr;
  std::size_t stack_bytes = 0;
};

Side caller;

template <typename Jump>
[[gnu::noinline]] void leave(Side& from, Side& to, const Jump& jump) {
  void* saved = nullptr;
  if (_setjmp(from.registers) == 0) {
    start_stack_switch(&saved, to.stack, to.stack_bytes);
    jump();
  }
  finish_stack_switch(saved, &to.stack, &to.stack_bytes);
}

void leave(Side& from, Side& to) {
  leave(from, to, [&] { _longjmp(to.registers, 1); });
}

}  // namespace

struct Fiber::Stack {
  Stack() {
    side.stack = pages.bytes().data();
    side.stack_bytes = kStackBytes;
    ucontext_t context;
    getcontext(&context);
    context.uc_stack = {pages.bytes().data(), 0, kStackBytes};
    context.uc_link = nullptr;
    makecontext(&context, serve, 0);
    newest = this;
    leave(caller, side, [&] { setcontext(&context); });
  }

  /// Runs one body after another, each of which ends by being set to null.
  static void serve() {
    finish_stack_switch(nullptr, &caller.stack, &caller.stack_bytes);
    Stack& self = *newest;
    for (;;) {
      leave(self.side, caller);
      (*self.body)();
      self.body = nullptr;
    }
  }

  static Stack* borrow() {
    static std::deque<Stack> all;
    if (idle.empty()) return &all.emplace_back();
    Stack* const stack = idle.back();
    idle.pop_back();
    return stack;
  }

  static inline Stack* newest = nullptr;
  static inline std::vector<Stack*> idle;

  segbin::test::GuardedPages pages{kStackBytes};
  Side side;
  const std::function<void()>* body = nullptr;
};

bool Fiber::run(const std::function<void()>& body) {
  if (stack_ == nullptr) {
    stack_ = Stack::borrow();
    stack_->body = &body;
  }
  leave(caller, stack_->side);
  if (stack_->body != nullptr) return true;
  Stack::idle.push_back(std::exchange(stack_, nullptr));
  return false;
}

void Fiber::pause() { leave(stack_->side, caller); }

}  // namespace shim
