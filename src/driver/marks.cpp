#include "driver/marks.h"

#include <set>

#include "driver/tokens.h"

namespace jumar::driver {
namespace {

/// Without its namespaces.
std::string_view name_at(const Tokens& tokens, int at) {
  while (tokens[at] == "::" || tokens[at + 1] == "::") ++at;
  return tokens[at].is_word() ? tokens[at].text : std::string_view();
}

std::string_view name_of_struct(const Tokens& tokens, int keyword) {
  const bool is_aligned = tokens[keyword + 1] == "alignas" && tokens[keyword + 2] == "(";
  return tokens[(is_aligned ? tokens.partner(keyword + 2).value_or(keyword) : keyword) + 1].text;
}

}  // namespace

OperatorMarks marks_of(std::span<const std::string_view> sources) {
  OperatorMarks marks;
  std::string_view registered;
  std::set<std::string_view> structs;
  for (const std::string_view source : sources) {
    const Tokens tokens(source);
    for (int at = 0; at < tokens.size(); ++at) {
      if (!tokens[at].is_word()) continue;
      const std::string_view word = tokens[at].text;
      marks.lists_template_arguments |= word == "ASCENDC_TPL_ARGS_DECL";
      marks.registers_matmul |= word.starts_with("REGIST_MATMUL_OBJ");
      if (word == "struct" || word == "class") structs.insert(name_of_struct(tokens, at));
      if (word == "REGISTER_TILING_DEFAULT" && tokens[at + 1] == "(" && registered.empty())
        registered = name_at(tokens, at + 2);
    }
  }
  marks.defines_tiling_struct = !registered.empty() && structs.contains(registered);
  return marks;
}

}  // namespace jumar::driver
