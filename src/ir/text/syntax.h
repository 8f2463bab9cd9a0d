/// The spellings that the printer and the parser must agree on.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "ir/kernel.h"

namespace jumar::ir::text {

inline constexpr int kVersion = 1;
inline constexpr std::string_view kVersionWord = "jumar-ir";

/// "f16", "i32".
std::string_view short_name(DType dtype);
/// Takes short and long names.
std::optional<DType> find_dtype(std::string_view word);

/// "floor" for CAST_FLOOR.
std::string short_name(Rounding rounding);
std::string lower_case(std::string_view word);

/// How tightly an infix operator binds, from 1; 0 for any other kind.
int precedence(ExprKind kind);
inline constexpr int kPrefixPrecedence = 10;

/// The quiet NaN that `nan` stands for.
Bits plain_nan(DType dtype);

/// Bytes of the character that `text` starts with, if it may stand in a name without quotes; otherwise 0.
size_t name_character(std::string_view text);
/// Bytes that an unquoted name takes at the start of `text`. Dots may stand between its characters.
size_t bare_name_length(std::string_view text);
/// `name` without the ".1" that tells it from a namesake.
std::string_view without_serial(std::string_view name);
std::string quoted(std::string_view text);

/// The fields that an instruction writes without names, as `a -> b, c` or as `a`; empty if it names them.
std::span<const int> positional_fields(Op op);
/// The modes of TileKind::CompareBits.
const FieldSpec& compare_modes();

/// What Kernel::vector_cores is when the text does not say.
int default_vector_cores(const Kernel& kernel);
/// Where an operand without indices starts.
Element first_element(const Kernel& kernel, BufferId buffer);

}  // namespace jumar::ir::text
