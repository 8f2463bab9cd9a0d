#pragma once

#include <string_view>

namespace jumar::op {

/// Takes the errors that host code logs. Without one they go to standard error, as the other levels do.
using ErrorSink = void(const char* file, int line, std::string_view text);
void send_errors_to(ErrorSink* sink);

}  // namespace jumar::op
