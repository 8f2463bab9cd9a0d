/// The notions of kernel tuning, and what people call them in English and Chinese.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace jumar::tune {

/// How surely a text that mentions a notion is about kernels.
enum class Specificity : uint8_t { Everyday = 1, Technical = 2, Unmistakable = 4 };

struct Notion {
  Specificity specificity;
  /// With commas between. English ones match in any inflection.
  std::string_view names;
};

std::span<const Notion> glossary();

}  // namespace jumar::tune
