#include "emit/names.h"

#include <algorithm>

#include "support/characters.h"
#include "support/text.h"

namespace jumar::emit {
namespace {

/// Keywords, types, and what the compilers and the vendor's headers define in lower case or as one word.
constexpr std::string_view kReserved =
    " alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t char32_t class"
    " co_await co_return co_yield compl concept const const_cast consteval constexpr constinit continue decltype"
    " default delete do double dynamic_cast else enum explicit export extern false float for friend goto if inline int"
    " long mutable namespace new noexcept not not_eq nullptr operator or or_eq private protected public register"
    " reinterpret_cast requires restrict return short signed sizeof static static_assert static_cast struct switch"
    " template this thread_local throw true try typedef typeid typename typeof union unsigned using virtual void"
    " volatile wchar_t while xor xor_eq"
    " half bfloat16_t int8_t int16_t int32_t int64_t uint8_t uint16_t uint32_t uint64_t"
    " assert block_idx block_num errno g_coreType likely linux offsetof sqrt stderr stdin stdout unix unlikely"
    " AIC AIV EOF MIX NAN ";

/// The API's own names are CamelCase and macros are capitals, so a longer name of those shapes may be either. `A`, `K2`
/// and `Q_tile` are neither.
bool is_reserved(const std::string& name) {
  if (kReserved.find(cat(' ', name, ' ')) != std::string_view::npos) return true;
  const auto capitals = std::ranges::count_if(name, is_upper);
  const bool has_lower = std::ranges::any_of(name, is_lower);
  const size_t first_word = std::min(name.find('_'), name.size());
  if (!has_lower) return capitals > 3 && first_word > 1;
  if (is_upper(name[0]) && capitals > 1 && first_word > 4) return true;
  const std::span<const OpSpec> ops = all_ops();
  return std::ranges::any_of(ops, [&](const OpSpec& spec) { return spec.ascend_c == name; });
}

}  // namespace

std::string identifier(std::string_view name) {
  std::string out;
  for (const char c : name) {
    if (is_alphanumeric(c)) {
      out += c;
    } else if (!out.empty() && out.back() != '_') {
      out += '_';
    }
  }
  if (out.ends_with('_')) out.pop_back();
  return out.empty() || is_digit(out[0]) ? "v" + out : out;
}

std::string Names::take(std::string_view wanted) {
  const std::string stem = identifier(wanted);
  std::string name = is_reserved(stem) ? stem + '_' : stem;
  for (int n = 2; std::find(visible_.begin(), visible_.end(), name) != visible_.end(); ++n) name = cat(stem, '_', n);
  visible_.push_back(name);
  return name;
}

}  // namespace jumar::emit
