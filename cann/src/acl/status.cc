#include "acl/status.h"

#include <array>
#include <cstdio>
#include <new>

#include "segbin/error.h"

namespace segbin::acl {
namespace {

// Fixed buffers need no allocation and no destructor, so a failure can be logged when memory has
// run out, and from a program's own static destructors. The oldest lines fall off the end.
using Text = std::array<char, 4096>;
thread_local Text unread_messages;
thread_local Text read_messages;

}  // namespace

Diagnosis diagnose_current_exception() noexcept {
  try {
    throw;
  } catch (const Failure& failure) {
    return {failure.status(), failure.what()};
  } catch (const Error& error) {
    return {ACL_ERROR_INVALID_PARAM, error.what()};
  } catch (const std::bad_alloc&) {
    return {ACL_ERROR_BAD_ALLOC, "out of memory"};
  } catch (const std::exception& error) {
    return {ACL_ERROR_INTERNAL_ERROR, error.what()};
  } catch (...) {
    return {ACL_ERROR_INTERNAL_ERROR, "an exception of unknown type was thrown"};
  }
}

void log_failure(const char* function, const char* message) noexcept {
  Text joined;
  const char* const separator = unread_messages[0] == '\0' ? "" : "\n";
  if (std::snprintf(joined.data(), joined.size(), "%s: %s%s%s", function, message, separator,
                    unread_messages.data()) > 0) {
    unread_messages = joined;
  }
}

}  // namespace segbin::acl

using namespace segbin::acl;

const char* aclGetRecentErrMsg() {
  if (unread_messages[0] == '\0') return nullptr;
  read_messages = unread_messages;
  unread_messages[0] = '\0';
  return read_messages.data();
}
