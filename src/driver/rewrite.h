/// Ascend C as C++ that g++ takes: all that no header can absorb is rewritten, in a copy.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace jumar::driver {

/// Every line stays where it was, after one `#line` that names `path`. Whatever is not understood is left for the
/// compiler to refuse. `includes` has a new name for each of `Outline::includes`, or an empty one to leave it alone.
std::string rewrite(std::string_view source, std::string_view path, std::span<const std::string> includes);

/// `text` as a C++ string literal.
std::string string_literal(std::string_view text);

}  // namespace jumar::driver
