#include "exec/format.h"

#include <algorithm>
#include <cstdio>

#include "ir/scalar.h"

namespace jumar::exec {
namespace {

/// Of a width or a precision.
constexpr size_t kMaxDigits = 3;

struct Directive {
  std::string_view text;     ///< All of it, from the percent sign.
  std::string_view options;  ///< The percent sign, flags, width and precision.
  char conversion;
};

Directive read_directive(std::string_view text) {
  size_t at = 1;
  const auto skip = [&](std::string_view set, size_t most) {
    at = std::min({text.find_first_not_of(set, at), text.size(), at + most});
  };
  skip("-+ #0", text.size());
  skip("0123456789", kMaxDigits);
  skip(".", 1);
  if (text[at - 1] == '.') skip("0123456789", kMaxDigits);
  const std::string_view options = text.substr(0, at);
  skip("hljztL", 2);
  return {text.substr(0, at + 1), options, at < text.size() ? text[at] : '\0'};
}

template <typename T>
std::string c_format(std::string_view options, const std::string& conversion, T value) {
  const std::string directive = std::string(options) + conversion;
  std::string text(std::snprintf(nullptr, 0, directive.c_str(), value), '\0');
  std::snprintf(text.data(), text.size() + 1, directive.c_str(), value);
  return text;
}

std::string convert(const Directive& directive, TypedBits arg) {
  char conversion = directive.conversion;
  if (conversion == 's') conversion = is_float(arg.dtype) ? 'g' : 'd';  // a kernel has no strings
  if (std::string_view("fFeEgGaA").find(conversion) != std::string_view::npos) {
    return c_format(directive.options, {conversion}, ir::to_double(arg.dtype, arg.bits));
  }
  const unsigned long long integer = ir::convert(arg.dtype, DType::I64, arg.bits);
  if (conversion == 'c') return c_format(directive.options, "c", static_cast<int>(integer));
  if (conversion == 'p') return "0x" + c_format(directive.options, "llx", integer);
  if (conversion == 'd' || conversion == 'i')
    return c_format(directive.options, arg.dtype == DType::U64 ? "llu" : "lld", integer);
  // As in C, a narrow integer is promoted to 32 bits.
  const bool wide = size_of(arg.dtype) == 8 || is_float(arg.dtype);
  return c_format(directive.options, {'l', 'l', conversion}, wide ? integer : integer & 0xffffffff);
}

}  // namespace

std::string format(std::string_view pattern, std::span<const TypedBits> args) {
  constexpr std::string_view kConversions = "diuoxXcspfFeEgGaA";
  std::string out;
  while (true) {
    const size_t percent = pattern.find('%');
    out += pattern.substr(0, percent);
    if (percent == std::string_view::npos) return out;
    const Directive directive = read_directive(pattern.substr(percent));
    if (directive.conversion == '%') {
      out += '%';
    } else if (args.empty() || kConversions.find(directive.conversion) == std::string_view::npos) {
      out += directive.text;
    } else {
      out += convert(directive, args.front());
      args = args.subspan(1);
    }
    pattern.remove_prefix(percent + directive.text.size());
  }
}

}  // namespace jumar::exec
