// The C boundary of the functions that return an `aclnnStatus`.
#pragma once

#include <string>

#include "acl/status.h"
#include "aclnn/acl_meta.h"

namespace segbin::acl {

/// Like `runtime_call`, but turns the runtime's own codes into those of aclnn.
template <typename Body>
aclnnStatus aclnn_call(const char* function, const Body& body) noexcept {
  switch (const int status = runtime_call(function, body)) {
    case ACLNN_SUCCESS:
    case ACLNN_ERR_PARAM_NULLPTR:
    case ACLNN_ERR_PARAM_INVALID:
    case ACLNN_ERR_INNER_NULLPTR:
      return status;
    case ACL_ERROR_INVALID_PARAM:
      return ACLNN_ERR_PARAM_INVALID;
    case ACL_ERROR_INTERNAL_ERROR:
      return ACLNN_ERR_INNER;
    default:
      return ACLNN_ERR_RUNTIME_ERROR;
  }
}

inline void require_argument(const void* pointer, const char* name) {
  require_not_null(pointer, name, ACLNN_ERR_PARAM_NULLPTR);
}

[[noreturn]] inline void refuse_argument(const std::string& name, const std::string& reason) {
  throw Failure(ACLNN_ERR_PARAM_INVALID, name + " " + reason);
}

}  // namespace segbin::acl
