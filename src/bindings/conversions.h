/// Between Python's values and ours, for what several areas pass.
#pragma once

#include <nanobind/nanobind.h>

#include <optional>
#include <string>
#include <string_view>

#include "support/check.h"
#include "support/dtype.h"

namespace jumar::bindings {

/// Sources and paths may be in any encoding, so they pass as bytes.
inline std::string_view view_of(const nanobind::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }
inline std::string text_of(const nanobind::bytes& bytes) { return std::string(view_of(bytes)); }
inline nanobind::bytes bytes_of(std::string_view text) { return nanobind::bytes(text.data(), text.size()); }

/// What was parsed from a name that Jumar's own Python gave, and so must exist.
template <typename T>
T known(std::optional<T> parsed, std::string_view name) {
  if (!parsed) JUMAR_FAIL("the core has nothing called `", name, '`');
  return *parsed;
}

inline DType dtype_of(std::string_view name) { return known(parse_dtype(name), name); }

}  // namespace jumar::bindings
