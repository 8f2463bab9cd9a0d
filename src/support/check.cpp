#include "support/check.h"

namespace jumar {

void internal_error(const char* file, int line, const std::string& message) {
  const std::string_view path = file;
  throw InternalError(cat(message, " (", path.substr(path.rfind('/') + 1), ':', line, ')'));
}

}  // namespace jumar
