#pragma once

namespace segbin::acl {

/// Throws with `status` unless `path` is null, empty or a readable file.
void require_readable_config(const char* path, int status);

}  // namespace segbin::acl
