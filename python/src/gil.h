// Letting go of the GIL, in a way that survives the end of the interpreter.
#pragma once

#include <nanobind/nanobind.h>

#include <chrono>
#include <exception>
#include <span>
#include <thread>

namespace segbin::python {

/// Calls `function`, which may wait for the GIL, as any code in Python may.
///
/// Once the interpreter is ending, Python before 3.14 ends a daemon thread that waits so, by
/// unwinding its stack. Destructors would then run without the GIL, and one that is `noexcept`
/// would abort. So the thread sleeps here until the process is gone, as later releases make it do.
template <typename Function>
auto or_sleep_at_exit(const Function& function) {
  try {
    return function();
  } catch (...) {
    if (std::current_exception()) throw;  // The end of a thread is no exception of C++.
    while (true) std::this_thread::sleep_for(std::chrono::hours(1));
  }
}

/// Calls a Python function that may let go of the GIL.
template <typename... Arguments>
nanobind::object call_python(nanobind::handle function, const Arguments&... arguments) {
  return or_sleep_at_exit([&] { return function(arguments...); });
}

inline nanobind::object call_python_with(nanobind::handle function,
                                         std::span<PyObject* const> arguments) {
  PyObject* const result = or_sleep_at_exit([&] {
    return PyObject_Vectorcall(function.ptr(), arguments.data(), arguments.size(), nullptr);
  });
  if (result == nullptr) throw nanobind::python_error();
  return nanobind::steal(result);
}

class GilReleased {
 public:
  GilReleased() = default;
  GilReleased(const GilReleased&) = delete;
  GilReleased& operator=(const GilReleased&) = delete;

  // NOLINTNEXTLINE(bugprone-exception-escape): Python throws no exception of C++.
  ~GilReleased() {
    or_sleep_at_exit([this] { PyEval_RestoreThread(state_); });
  }

 private:
  PyThreadState* state_ = PyEval_SaveThread();
};

template <typename Function>
auto without_gil(const Function& function) {
  const GilReleased released;
  return function();
}

}  // namespace segbin::python
