/// Jumar's own invariants. A fault in the user's kernel is a Diagnostic, never one of these.
#pragma once

#include <stdexcept>

#include "support/text.h"

namespace jumar {

struct InternalError : std::logic_error {
  using std::logic_error::logic_error;
};

[[noreturn]] void internal_error(const char* file, int line, const std::string& message);

}  // namespace jumar

#define JUMAR_FAIL(...) ::jumar::internal_error(__FILE__, __LINE__, ::jumar::cat(__VA_ARGS__))
#define JUMAR_CHECK(condition, ...)                                           \
  do {                                                                        \
    if (!(condition)) [[unlikely]]                                            \
      JUMAR_FAIL("`" #condition "` is false" __VA_OPT__(": ", ) __VA_ARGS__); \
  } while (false)
