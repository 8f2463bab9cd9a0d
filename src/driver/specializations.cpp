#include "driver/specializations.h"

#include <map>

#include "driver/outline.h"
#include "support/text.h"

namespace jumar::driver {
namespace {

/// What a template head declares.
struct Member {
  std::string name;
  bool is_class = false;
  std::optional<Range> arguments;  ///< The angle brackets after the name; `end` is the closing one.
  std::vector<Range> signature;    ///< A function's parameters.
};

std::optional<Member> member_after(const Tokens& tokens, int head_end) {
  const int first = tokens.after(head_end);
  const bool is_class = tokens[first] == "class" || tokens[first] == "struct" || tokens[first] == "union";
  for (int at = is_class ? tokens.after(first) : first; at < tokens.size(); at = tokens.after(at)) {
    if (tokens[at] == ";" || tokens[at] == "{" || tokens[at] == "}" || tokens[at] == "template") break;
    if (!tokens[at].is_word()) continue;
    Member member{std::string(tokens[at].text), is_class};
    int next = tokens.after(at);
    if (tokens[at] == "operator" && (tokens[next] == "(" || tokens[next] == "[")) {
      member.name += tokens[next].text;
      next = tokens.after(tokens.after(next));
    }
    if (const std::optional<int> close = tokens[next] == "<" ? tokens.partner(next) : std::nullopt) {
      member.arguments = Range{next, *close};
      at = *close;
      next = tokens.after(*close);
    }
    if (is_class) return member;
    if (tokens[next] != "(" || member.name == "__attribute__" || member.name == "decltype") continue;
    member.signature = tokens.items(next, tokens.partner(next).value_or(next));
    return member;
  }
  return std::nullopt;
}

bool opens_namespace(const Tokens& tokens, int brace) {
  int at = tokens.before(brace);
  if (tokens[at].kind == TokenKind::Literal) return true;  // extern "C"
  while (tokens[at] != "namespace" && (tokens[at].is_word() || tokens[at] == "::")) at = tokens.before(at);
  return tokens[at] == "namespace";
}

struct Primary {
  std::vector<Range> parameters;  ///< Of the template.
  std::vector<Range> signature;
};

Range without_name(const Tokens& tokens, Range parameter) {
  const std::string_view name = parameter_name(tokens, parameter);
  if (name.empty() || tokens[parameter.end - 2] == "::" || tokens[parameter.end - 2] == "const") return parameter;
  while (parameter.end > parameter.begin && tokens[parameter.end].text.data() != name.data()) --parameter.end;
  return parameter;
}

/// What stands in `member`'s signature where `name` alone does in the primary's; empty if nothing does.
std::string deduce(const Tokens& tokens, std::string_view name, const Primary& primary, const Member& member) {
  for (size_t i = 0; i < std::min(primary.signature.size(), member.signature.size()); ++i) {
    Range pattern = without_name(tokens, primary.signature[i]);
    Range given = without_name(tokens, member.signature[i]);
    const auto agree = [&](int a, int b) { return !pattern.empty() && !given.empty() && tokens[a] == tokens[b].text; };
    for (; agree(pattern.begin, given.begin); ++given.begin) ++pattern.begin;
    for (; agree(pattern.end - 1, given.end - 1); --given.end) --pattern.end;
    if (tokens.spell(pattern) == name) return tokens.spell(given);
  }
  return {};
}

/// `head` is the angle brackets of the specialisation's `template <>`.
void constrain(const Tokens& tokens, Edits& edits, Range head, const Member& member, const Primary& primary) {
  const std::vector<Range> arguments =
      member.arguments ? tokens.items(member.arguments->begin, member.arguments->end) : std::vector<Range>();
  std::vector<std::string> declared;
  std::vector<std::string> names;
  std::vector<std::string> conditions = {"true"};
  for (size_t i = 0; i < primary.parameters.size(); ++i) {
    const Range parameter = primary.parameters[i];
    int equals = parameter.begin;
    while (equals < parameter.end && tokens[equals] != "=") ++equals;
    const bool is_type =
        (tokens[parameter.begin] == "typename" || tokens[parameter.begin] == "class") && equals - parameter.begin <= 2;
    const bool is_named = !parameter_name(tokens, parameter).empty();
    const std::string& name = names.emplace_back(is_named ? std::string(tokens[equals - 1].text) : cat("Jumar", i));
    const std::string given = i < arguments.size() ? tokens.spell(arguments[i]) : deduce(tokens, name, primary, member);

    // A parameter that the specialisation's signature no longer mentions needs a default.
    std::string fallback = tokens.spell({equals + 1, parameter.end});
    const std::string wanted = given.empty() && member.is_class ? fallback : given;
    if (fallback.empty()) fallback = !given.empty() ? given : is_type ? "void" : "0";
    declared.push_back(cat(tokens.spell({parameter.begin, equals}), is_named ? "" : ' ' + name,
                           member.is_class ? "" : " = " + fallback));
    if (wanted.empty()) continue;
    conditions.push_back(is_type ? cat("__is_same(", name, ", ", wanted, ')') : cat(name, " == (", wanted, ')'));
  }
  edits.insert_after(head.begin, join(declared, ", "));
  edits.insert_after(head.end, cat(" requires(", join(conditions, " && "), ") "));
  if (!member.arguments) return;
  if (member.is_class) edits.insert_before(member.arguments->begin, cat('<', join(names, ", "), '>'));
  edits.erase({member.arguments->begin, member.arguments->end + 1});
}

struct Scope {
  bool is_class = false;
  std::map<std::string, Primary> templates;
};

}  // namespace

void constrain_member_specializations(const Tokens& tokens, Edits& edits) {
  std::vector<Scope> scopes(1);
  for (int at = 0; at < tokens.size(); ++at) {
    if (tokens[at].directive != 0) continue;
    if (tokens[at] == "{") scopes.push_back({.is_class = !opens_namespace(tokens, at)});
    if (tokens[at] == "}" && scopes.size() > 1) scopes.pop_back();
    const int open = tokens.after(at);
    if (!scopes.back().is_class || tokens[at] != "template" || tokens[open] != "<") continue;

    const std::optional<int> close = tokens.partner(open);
    const std::optional<Member> member = close ? member_after(tokens, *close) : std::nullopt;
    if (!member) continue;
    auto& templates = scopes.back().templates;
    if (*close != tokens.after(open)) {
      if (!member->arguments) templates[member->name] = {tokens.items(open, *close), member->signature};
    } else if (const auto primary = templates.find(member->name); primary != templates.end()) {
      constrain(tokens, edits, {open, *close}, *member, primary->second);
    }
  }
}

}  // namespace jumar::driver
