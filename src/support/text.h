/// String building without <sstream>, which is slow to compile, or <format>, which g++ 12 lacks.
#pragma once

#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>

namespace jumar {

/// The shortest decimal that reads back as `value`; "inf", "-inf" or "nan" otherwise.
std::string shortest_decimal(double value);

/// 196608 as "196,608".
std::string with_commas(int64_t value);

/// "1 tensor", "3 tensors".
std::string plural(int64_t count, std::string_view noun);

/// Appends text, a number, or any enum that has a `name_of` overload.
template <typename T>
void append(std::string& out, const T& value) {
  if constexpr (std::is_enum_v<T>) {
    out += name_of(value);
  } else if constexpr (std::same_as<T, char>) {
    out += value;
  } else if constexpr (std::integral<T>) {
    out += std::to_string(value);
  } else if constexpr (std::floating_point<T>) {
    out += shortest_decimal(value);
  } else {
    out += value;
  }
}

template <typename... Parts>
std::string cat(const Parts&... parts) {
  std::string out;
  (append(out, parts), ...);
  return out;
}

template <typename Items, typename Show>
std::string join(const Items& items, std::string_view separator, Show show) {
  std::string out;
  bool first = true;
  for (const auto& item : items) {
    if (!first) out += separator;
    first = false;
    append(out, show(item));
  }
  return out;
}

template <typename Items>
std::string join(const Items& items, std::string_view separator) {
  return join(items, separator, [](const auto& item) { return item; });
}

}  // namespace jumar
