#pragma once

#include <span>
#include <string>
#include <string_view>

#include "ir/expr.h"

namespace jumar::exec {

struct TypedBits {
  DType dtype;
  ir::Bits bits;
};

/// C's printf, made safe: a value is converted to what its directive asks for, and a directive that is unknown or has
/// no value is printed as it stands.
std::string format(std::string_view pattern, std::span<const TypedBits> args);

}  // namespace jumar::exec
