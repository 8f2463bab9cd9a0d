/// The lowest layer of logging, on which some projects build macros of their own.
#pragma once

namespace jumar::op {

/// Errors, and the levels from ASCEND_GLOBAL_LOG_LEVEL up.
bool is_logged(int level);
void log(int level, const char* file, int line, const char* format, ...);

}  // namespace jumar::op

#define DLOG_DEBUG 0
#define DLOG_INFO 1
#define DLOG_WARN 2
#define DLOG_ERROR 3
#define DLOG_EVENT DLOG_INFO
#define MSG_LENGTH 1024

/// As with the vendor's, the values of a line that is not logged are not evaluated.
#define JUMAR_LOG(level, ...)                                                                    \
  do {                                                                                           \
    if (::jumar::op::is_logged(level)) ::jumar::op::log(level, __FILE__, __LINE__, __VA_ARGS__); \
  } while (false)

#define CheckLogLevel(module, level) static_cast<int>(::jumar::op::is_logged(level))
#define AlogCheckDebugLevel(module, level) CheckLogLevel(module, level)
#define DlogRecord(module, level, ...) JUMAR_LOG(level, __VA_ARGS__)
#define DlogSub(module, submodule, level, ...) JUMAR_LOG(level, __VA_ARGS__)
#define AlogRecord(module, type, level, ...) JUMAR_LOG(level, __VA_ARGS__)
#define REPORT_INNER_ERROR(code, ...) JUMAR_LOG(DLOG_ERROR, __VA_ARGS__)
#define REPORT_CALL_ERROR(code, ...) JUMAR_LOG(DLOG_ERROR, __VA_ARGS__)
#define REPORT_INNER_ERR_MSG(code, ...) JUMAR_LOG(DLOG_ERROR, __VA_ARGS__)
