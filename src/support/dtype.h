#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "support/enum_set.h"

namespace jumar {

/// Bool is one byte in memory, 0 or 1.
enum class DType : uint8_t { Bool, I8, U8, I16, U16, I32, U32, I64, U64, F16, BF16, F32 };
inline constexpr int kDTypeCount = 12;
using DTypes = EnumSet<DType>;

constexpr int size_of(DType type) {
  constexpr int kBytes[kDTypeCount] = {1, 1, 1, 2, 2, 4, 4, 8, 8, 2, 2, 4};
  return kBytes[static_cast<int>(type)];
}
constexpr bool is_float(DType type) { return type >= DType::F16; }
constexpr bool is_integer(DType type) { return type != DType::Bool && !is_float(type); }
constexpr bool is_signed_integer(DType type) {
  return type == DType::I8 || type == DType::I16 || type == DType::I32 || type == DType::I64;
}

inline constexpr std::string_view kDTypeNames[kDTypeCount] = {
    "bool", "int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64", "float16", "bfloat16", "float32"};
constexpr std::string_view name_of(DType type) { return kDTypeNames[static_cast<int>(type)]; }
/// Also takes the aliases "half", "float" and "int".
std::optional<DType> parse_dtype(std::string_view name);

/// How a conversion rounds, in the order of Ascend C's RoundMode. None acts as Rint where precision is lost.
enum class Rounding : uint8_t { None, Rint, Floor, Ceil, Round, Trunc, Odd };

}  // namespace jumar
