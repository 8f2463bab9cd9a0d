#pragma once

namespace jumar::acl {

/// Whether a kernel is running in this process. Safe in a signal handler.
bool is_launching();

}  // namespace jumar::acl
