#pragma once

#include <compare>
#include <string_view>

namespace jumar {

/// A place in the user's source. Lines and columns count from 1, in bytes; 0 means unknown.
struct SourceLoc {
  std::string_view file;  ///< From `intern_path`, so that a location is cheap to copy and never dangles.
  int line = 0;
  int column = 0;
  int end_column = 0;  ///< One past the last column on `line`.

  bool known() const { return line > 0; }
  auto operator<=>(const SourceLoc&) const = default;
};

/// A copy of `path` that lives as long as the process.
std::string_view intern_path(std::string_view path);

}  // namespace jumar
