/// Writes the little JSON with which host code's process answers. Every value here is text that is JSON already.
#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>

#include "support/text.h"

namespace jumar::op::json {

/// Bytes that are not ASCII pass as they are.
std::string string(std::string_view text);
/// With Python's spellings of what JSON lacks.
std::string real(double value);
inline std::string boolean(bool value) { return value ? "true" : "false"; }
inline std::string integer(int64_t value) { return std::to_string(value); }
std::string object(std::initializer_list<std::pair<std::string_view, std::string>> members);

template <typename Items, typename Show>
std::string array(const Items& items, Show show) {
  return '[' + join(items, ",", show) + ']';
}

template <typename Map, typename Show>
std::string object(const Map& map, Show show) {
  return '{' + join(map, ",", [&](const auto& entry) { return string(entry.first) + ':' + show(entry.second); }) + '}';
}

}  // namespace jumar::op::json
