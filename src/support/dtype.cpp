#include "support/dtype.h"

namespace jumar {

std::optional<DType> parse_dtype(std::string_view name) {
  if (name == "half") return DType::F16;
  if (name == "float") return DType::F32;
  if (name == "int") return DType::I32;
  for (int i = 0; i < kDTypeCount; ++i) {
    if (name_of(static_cast<DType>(i)) == name) return static_cast<DType>(i);
  }
  return std::nullopt;
}

}  // namespace jumar
