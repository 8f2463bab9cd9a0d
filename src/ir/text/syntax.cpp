#include "ir/text/syntax.h"

#include <algorithm>

#include "ir/scalar.h"

namespace jumar::ir::text {
namespace {

constexpr std::string_view kShortDTypeNames[kDTypeCount] = {"bool", "i8",  "u8",  "i16", "u16",  "i32",
                                                            "u32",  "i64", "u64", "f16", "bf16", "f32"};

/// Bytes of the well-formed UTF-8 sequence of two or more that `text` starts with; 0 if there is none.
size_t multibyte_length(std::string_view text) {
  const auto byte = [&](size_t i) -> unsigned { return i < text.size() ? static_cast<unsigned char>(text[i]) : 0; };
  if (byte(0) < 0xc2 || byte(0) > 0xf4) return 0;
  const size_t length = byte(0) < 0xe0 ? 2 : byte(0) < 0xf0 ? 3 : 4;
  unsigned code = byte(0) & (0x7fU >> length);
  for (size_t i = 1; i < length; ++i) {
    if ((byte(i) & 0xc0) != 0x80) return 0;
    code = code << 6 | (byte(i) & 0x3f);
  }
  constexpr unsigned kSmallest[] = {0, 0, 0x80, 0x800, 0x10000};
  const bool surrogate = code >= 0xd800 && code <= 0xdfff;
  return code >= kSmallest[length] && code <= 0x10ffff && !surrogate ? length : 0;
}

}  // namespace

std::string_view short_name(DType dtype) { return kShortDTypeNames[static_cast<int>(dtype)]; }

std::optional<DType> find_dtype(std::string_view word) {
  for (int i = 0; i < kDTypeCount; ++i) {
    if (kShortDTypeNames[i] == word) return static_cast<DType>(i);
  }
  return parse_dtype(word);
}

std::string short_name(Rounding rounding) {
  const std::string_view name = name_of(rounding);
  return lower_case(name.substr(name.find('_') + 1));
}

std::string lower_case(std::string_view word) {
  std::string lower(word);
  for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return lower;
}

int precedence(ExprKind kind) {
  switch (kind) {
    case ExprKind::Or: return 1;
    case ExprKind::And: return 2;
    case ExprKind::BitOr: return 4;
    case ExprKind::BitXor: return 5;
    case ExprKind::BitAnd: return 6;
    case ExprKind::Shl:
    case ExprKind::Shr: return 7;
    case ExprKind::Add:
    case ExprKind::Sub: return 8;
    case ExprKind::Mul:
    case ExprKind::Div:
    case ExprKind::Mod: return 9;
    default: return is_comparison(kind) ? 3 : 0;
  }
}

Bits plain_nan(DType dtype) { return convert(DType::F32, dtype, 0x7fc00000); }

size_t name_character(std::string_view text) {
  if (text.empty()) return 0;
  const char c = text[0];
  const bool ascii = c == '_' || (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
  return ascii ? 1 : multibyte_length(text);
}

size_t bare_name_length(std::string_view text) {
  if (name_character(text) == 0 || (text[0] >= '0' && text[0] <= '9')) return 0;
  size_t length = 0;
  while (true) {
    const size_t dot = text.substr(length).starts_with('.') ? 1 : 0;
    const size_t next = name_character(text.substr(length + dot));
    if (next == 0) return length;
    length += dot + next;
  }
}

std::string_view without_serial(std::string_view name) {
  const size_t last = name.find_last_not_of("0123456789");
  return last != std::string_view::npos && last + 1 < name.size() && name[last] == '.' ? name.substr(0, last) : name;
}

std::string quoted(std::string_view text) {
  constexpr std::string_view kHex = "0123456789abcdef";
  std::string out = "\"";
  while (!text.empty()) {
    const auto c = static_cast<unsigned char>(text[0]);
    const size_t length = std::max<size_t>(1, multibyte_length(text));
    if (c == '"' || c == '\\' || c == '\n' || c == '\t') {
      out += {'\\', c == '\n' ? 'n' : c == '\t' ? 't' : text[0]};
    } else if (length > 1 || (c >= ' ' && c <= '~')) {
      out += text.substr(0, length);
    } else {
      out += {'\\', 'x', kHex[c >> 4], kHex[c & 15]};
    }
    text.remove_prefix(length);
  }
  return out + '"';
}

std::span<const int> positional_fields(Op op) {
  static constexpr int kFlag[] = {flag::kFrom, flag::kTo, flag::kId};
  static constexpr int kBarrier[] = {barrier::kPipe};
  static constexpr int kCrossSet[] = {cross::kPipe, cross::kMode, cross::kId};
  static constexpr int kCrossWait[] = {cross::kId};
  switch (op) {
    case Op::SetFlag:
    case Op::WaitFlag: return kFlag;
    case Op::PipeBarrier: return kBarrier;
    case Op::CrossCoreSetFlag: return kCrossSet;
    case Op::CrossCoreWaitFlag: return kCrossWait;
    default: return {};
  }
}

const FieldSpec& compare_modes() { return spec_of(Op::Compare).fields[vec::kMode]; }

int default_vector_cores(const Kernel& kernel) {
  const auto is_vector_code = [](const Stmt& stmt) {
    return stmt.as<OnCore>() != nullptr && stmt.as<OnCore>()->core == CoreKind::Vector;
  };
  const bool split = kernel.facts.contains(Fact::CoresSplit);
  return split && std::none_of(kernel.body.begin(), kernel.body.end(), is_vector_code) ? 0 : 2;
}

Element first_element(const Kernel& kernel, BufferId buffer) {
  return {buffer, std::vector<Expr>(kernel.facts.contains(Fact::Flat) ? 1 : kernel[buffer].shape.size(), 0)};
}

}  // namespace jumar::ir::text
