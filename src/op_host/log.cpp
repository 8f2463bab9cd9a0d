#include "op_host/log.h"

#include <algorithm>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>

#include "jumar/op/slog.h"

namespace jumar::op {
namespace {

ErrorSink* error_sink = nullptr;

int lowest_level() {
  const char* asked = std::getenv("ASCEND_GLOBAL_LOG_LEVEL");
  return asked != nullptr && asked[0] >= '0' && asked[0] < '0' + DLOG_ERROR ? asked[0] - '0' : DLOG_ERROR;
}

}  // namespace

void send_errors_to(ErrorSink* sink) { error_sink = sink; }

bool is_logged(int level) {
  static const int lowest = lowest_level();
  return level >= lowest;
}

void log(int level, const char* file, int line, const char* format, ...) {
  char text[MSG_LENGTH];
  va_list values;
  va_start(values, format);
  std::vsnprintf(text, sizeof text, format, values);
  va_end(values);
  constexpr const char* kLevels[] = {"DEBUG", "INFO", "WARNING", "ERROR"};
  if (level >= DLOG_ERROR && error_sink != nullptr) {
    error_sink(file, line, text);
  } else {
    std::fprintf(stderr, "[%s] %s:%d: %s\n", kLevels[std::clamp(level, DLOG_DEBUG, DLOG_ERROR)], file, line, text);
  }
}

}  // namespace jumar::op
