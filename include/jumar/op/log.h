/// The logging and checking macros of host code. Errors become part of the `tiling` diagnostic.
#pragma once

#include <cinttypes>

#include "jumar/op/slog.h"
#include "jumar/op/tensors.h"

namespace Ops::Base {

std::string ToString(ge::DataType type);
std::string ToString(ge::Format format);
std::string ToString(const gert::Shape& shape);
std::string ToString(const std::vector<const gert::Shape*>& shapes);

}  // namespace Ops::Base

namespace jumar::op {

inline const char* text_of(const char* text) { return text; }
inline const char* text_of(const std::string& text) { return text.c_str(); }
template <typename T, typename = std::enable_if_t<std::is_arithmetic_v<T>>>
const char* text_of(T number, std::string&& storage = {}) {
  return (storage = std::to_string(number)).c_str();
}

}  // namespace jumar::op

#ifndef likely
#define likely(condition) __builtin_expect(static_cast<bool>(condition), true)
#define unlikely(condition) __builtin_expect(static_cast<bool>(condition), false)
#endif

// `who` is the operator's name or context, which a diagnostic gives anyway. If nothing follows, it is the message.
#define JUMAR_MESSAGE(who, ...) JUMAR_MESSAGE##__VA_OPT__(_FOLLOWS)##_WHO(who, __VA_ARGS__)
#define JUMAR_MESSAGE_WHO(who, ...) "%s", #who
#define JUMAR_MESSAGE_FOLLOWS_WHO(who, ...) __VA_ARGS__
#define OP_LOGD(who, ...) JUMAR_LOG(DLOG_DEBUG, JUMAR_MESSAGE(who, __VA_ARGS__))
#define OP_LOGI(who, ...) JUMAR_LOG(DLOG_INFO, JUMAR_MESSAGE(who, __VA_ARGS__))
#define OP_LOGW(who, ...) JUMAR_LOG(DLOG_WARN, JUMAR_MESSAGE(who, __VA_ARGS__))
#define OP_LOGE(who, ...) JUMAR_LOG(DLOG_ERROR, JUMAR_MESSAGE(who, __VA_ARGS__))
#define OP_LOGE_WITHOUT_REPORT(who, ...) JUMAR_LOG(DLOG_ERROR, JUMAR_MESSAGE(who, __VA_ARGS__))

#define OP_CHECK_IF(condition, report, leave) \
  do {                                        \
    if (condition) {                          \
      report;                                 \
      leave;                                  \
    }                                         \
  } while (false)
#define OP_CHECK_NULL_WITH_CONTEXT(context, pointer) \
  OP_CHECK_IF((pointer) == nullptr, JUMAR_LOG(DLOG_ERROR, "`%s` is null", #pointer), return ge::GRAPH_FAILED)

#define JUMAR_LOG_WRONG(format, name, found, more) \
  JUMAR_LOG(DLOG_ERROR, format, ::jumar::op::text_of(name), ::jumar::op::text_of(found), ::jumar::op::text_of(more))
#define JUMAR_LOG_EXPECTED(what, ...) JUMAR_LOG_WRONG("%s has the " what " %s, and needs %s", __VA_ARGS__)
#define JUMAR_LOG_BECAUSE(what, ...) JUMAR_LOG_WRONG("%s cannot have the " what " %s: %s", __VA_ARGS__)

#define OP_LOGE_FOR_INVALID_SHAPE(who, ...) JUMAR_LOG_EXPECTED("shape", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPEDIM(who, ...) JUMAR_LOG_EXPECTED("rank", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPESIZE(who, ...) JUMAR_LOG_EXPECTED("size", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_FORMAT(who, ...) JUMAR_LOG_EXPECTED("format", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_DTYPE(who, ...) JUMAR_LOG_EXPECTED("dtype", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_TENSORNUM(who, ...) JUMAR_LOG_EXPECTED("number of tensors", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_VALUE(who, ...) JUMAR_LOG_EXPECTED("value", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_LISTSIZE(who, ...) JUMAR_LOG_EXPECTED("length", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_STRIDE(who, ...) JUMAR_LOG_EXPECTED("stride", __VA_ARGS__)
#define OP_LOGE_WITH_INVALID_INPUT_SHAPE(who, ...) JUMAR_LOG_EXPECTED("shape", __VA_ARGS__)
#define OP_LOGE_WITH_INVALID_INPUT_SHAPESIZE(who, ...) JUMAR_LOG_EXPECTED("size", __VA_ARGS__)
#define OP_LOGE_WITH_INVALID_INPUT_FORMAT(who, ...) JUMAR_LOG_EXPECTED("format", __VA_ARGS__)
#define OP_LOGE_WITH_INVALID_INPUT_DTYPE(who, ...) JUMAR_LOG_EXPECTED("dtype", __VA_ARGS__)
#define OP_LOGE_WITH_INVALID_ATTR(who, ...) JUMAR_LOG_EXPECTED("value", __VA_ARGS__)
#define OP_LOGE_WITH_INVALID_ATTR_SIZE(who, ...) JUMAR_LOG_EXPECTED("length", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPE_WITH_REASON(who, ...) JUMAR_LOG_BECAUSE("shape", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPES_WITH_REASON(who, ...) JUMAR_LOG_BECAUSE("shapes", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPEDIM_WITH_REASON(who, ...) JUMAR_LOG_BECAUSE("rank", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPEDIMS_WITH_REASON(who, ...) JUMAR_LOG_BECAUSE("ranks", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPESIZE_WITH_REASON(who, ...) JUMAR_LOG_BECAUSE("size", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPESIZES_WITH_REASON(who, ...) JUMAR_LOG_BECAUSE("sizes", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_FORMAT_WITH_REASON(who, ...) JUMAR_LOG_BECAUSE("format", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_FORMATS_WITH_REASON(who, ...) JUMAR_LOG_BECAUSE("formats", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_DTYPE_WITH_REASON(who, ...) JUMAR_LOG_BECAUSE("dtype", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_DTYPES_WITH_REASON(who, ...) JUMAR_LOG_BECAUSE("dtypes", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_TENSORNUMS_WITH_REASON(who, ...) JUMAR_LOG_BECAUSE("tensor counts", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_VALUE_WITH_REASON(who, ...) JUMAR_LOG_BECAUSE("value", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_VALUES_WITH_REASON(who, ...) JUMAR_LOG_BECAUSE("values", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_LISTSIZE_WITH_REASON(who, ...) JUMAR_LOG_BECAUSE("length", __VA_ARGS__)
#define OP_LOGE_WITH_INVALID_INPUT(who, name) JUMAR_LOG(DLOG_ERROR, "%s is missing", ::jumar::op::text_of(name))
