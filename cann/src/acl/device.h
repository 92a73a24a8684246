// The one device: its contexts and their streams.
#pragma once

#include <memory>

#include "acl/acl_base.h"
#include "acl/stream.h"

namespace segbin::acl {

/// Throws unless this thread has a current context.
void require_context();

/// The stream that a handle names, which must belong to the current context. Null names that
/// context's default stream.
std::shared_ptr<Stream> resolve_stream(aclrtStream handle);

/// Waits for every stream, clears their faults and throws the first.
void synchronize_all_streams();

}  // namespace segbin::acl
