#include "support/text.h"

#include <charconv>

namespace jumar {

std::string shortest_decimal(double value) {
  if (value != value) return "nan";  // NOLINT(misc-redundant-expression)
  char digits[32];
  return {digits, std::to_chars(digits, digits + sizeof digits, value).ptr};
}

std::string with_commas(int64_t value) {
  std::string text = std::to_string(value);
  const int64_t first_digit = value < 0 ? 1 : 0;
  for (int64_t at = std::ssize(text) - 3; at > first_digit; at -= 3) text.insert(at, 1, ',');
  return text;
}

std::string plural(int64_t count, std::string_view noun) {
  return cat(with_commas(count), ' ', noun, count == 1 ? "" : "s");
}

}  // namespace jumar
