// Inside this library a failure is an exception. It becomes a status and a message at the C
// boundary.
#pragma once

#include <stdexcept>
#include <string>

#include "acl/acl_base.h"

namespace segbin::acl {

class Failure : public std::runtime_error {
 public:
  /// `status` is an `aclError` or an `aclnnStatus`; their values do not overlap.
  Failure(int status, const std::string& message) : std::runtime_error(message), status_(status) {}

  int status() const noexcept { return status_; }

 private:
  int status_;
};

/// A view of the exception being handled, valid until its handler ends.
struct Diagnosis {
  int status;
  const char* message;
};

Diagnosis diagnose_current_exception() noexcept;

/// Adds a line to what `aclGetRecentErrMsg` will give this thread.
void log_failure(const char* function, const char* message) noexcept;

/// Runs the body of the C function named `function`, and returns its status.
template <typename Body>
aclError runtime_call(const char* function, const Body& body) noexcept {
  try {
    body();
    return ACL_SUCCESS;
  } catch (...) {
    const Diagnosis diagnosis = diagnose_current_exception();
    log_failure(function, diagnosis.message);
    return diagnosis.status;
  }
}

template <typename Pointer>
void require_not_null(Pointer pointer, const char* name, int status = ACL_ERROR_INVALID_PARAM) {
  if (pointer == nullptr) throw Failure(status, std::string(name) + " is null");
}

}  // namespace segbin::acl
