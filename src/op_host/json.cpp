#include "op_host/json.h"

#include <cmath>

namespace jumar::op::json {

std::string string(std::string_view text) {
  constexpr std::string_view kHex = "0123456789abcdef";
  std::string out = "\"";
  for (const unsigned char c : text) {
    if (c < ' ' || c == '"' || c == '\\') {
      out += cat("\\u00", kHex[c >> 4], kHex[c & 15]);
    } else {
      out += static_cast<char>(c);
    }
  }
  return out + '"';
}

std::string real(double value) {
  if (std::isnan(value)) return "NaN";
  if (std::isinf(value)) return value < 0 ? "-Infinity" : "Infinity";
  return shortest_decimal(value);
}

std::string object(std::initializer_list<std::pair<std::string_view, std::string>> members) {
  return object(members, [](const std::string& value) { return value; });
}

}  // namespace jumar::op::json
