#include "driver/conditions.h"

#include <charconv>
#include <limits>

namespace jumar::driver {
namespace {

using Value = std::optional<int64_t>;  ///< None if unknown.

/// 0 for a macro that is known not to be defined.
Value chip_macro(std::string_view name) {
  if (name == "__CCE_AICORE__") return 220;
  if (name == "__NPU_ARCH__") return 2201;
  if (name == "ASCENDC_CPU_DEBUG" || name == "__CCE_KT_TEST__") return 0;
  if (name.starts_with("__DAV_") && !name.starts_with("__DAV_C220") && name != "__DAV_CUBE__" &&
      name != "__DAV_VEC__") {
    return 0;
  }
  return std::nullopt;
}

Value number_in(std::string_view text) {
  if (text.size() > std::numeric_limits<int64_t>::digits10) return std::nullopt;
  int64_t number = 0;
  const bool is_decimal = !text.empty() && (text[0] != '0' || text.size() == 1);
  return is_decimal && std::from_chars(text.begin(), text.end(), number).ptr == text.end() ? Value(number)
                                                                                           : std::nullopt;
}

Value truth(Value value) { return value ? Value(*value != 0) : value; }
Value negation(Value value) { return value ? Value(*value == 0) : value; }
Value conjunction(Value a, Value b) { return a == 0 || b == 0 ? 0 : a && b ? Value(1) : std::nullopt; }
Value disjunction(Value a, Value b) { return negation(conjunction(negation(a), negation(b))); }

class Condition {
 public:
  Condition(const Tokens& tokens, const Macros& macros, int begin) : tokens_(tokens), macros_(macros), at_(begin) {}

  Value is_defined() {
    const bool is_bracketed = accept("(");
    const std::string_view name = take().text;
    if (is_bracketed && !accept(")")) return std::nullopt;
    return macros_.contains(name) ? 1 : truth(chip_macro(name));
  }

  Value value() {
    const Value result = any();
    return at_ == tokens_.size() ? truth(result) : std::nullopt;
  }

 private:
  static constexpr int kDeepest = 64;

  Token take() {
    const Token token = tokens_[at_];
    at_ = tokens_.after(at_);
    return token;
  }
  bool accept(std::string_view marks) {
    int next = at_;
    for (size_t i = 0; i < marks.size(); ++i, next = tokens_.after(next)) {
      if (tokens_[next] != marks.substr(i, 1)) return false;
    }
    at_ = next;
    return true;
  }

  Value any() {
    Value result = all();
    while (accept("||")) result = disjunction(result, all());
    return result;
  }
  Value all() {
    Value result = comparison();
    while (accept("&&")) result = conjunction(result, comparison());
    return result;
  }
  Value comparison() {
    const Value left = primary();
    for (const std::string_view relation : {"==", "!=", "<=", ">=", "<", ">"}) {
      if (!accept(relation)) continue;
      const Value right = primary();
      if (!left || !right) return std::nullopt;
      if (relation == "!=") return *left != *right;
      return *left == *right ? relation.ends_with('=') : relation[0] == (*left < *right ? '<' : '>');
    }
    return left;
  }
  Value primary() {
    if (depth_ == kDeepest) return std::nullopt;
    ++depth_;
    const Value result = operand();
    --depth_;
    return result;
  }
  Value operand() {
    const Token token = take();
    if (token == "!") return negation(primary());
    if (token == "defined") return is_defined();
    if (token == "(") {
      const Value inner = any();
      return accept(")") ? inner : std::nullopt;
    }
    if (token.kind == TokenKind::Number) return number_in(token.text);
    const auto given = macros_.find(token.text);
    return given != macros_.end() ? number_in(given->second) : chip_macro(token.text);
  }

  const Tokens& tokens_;
  const Macros& macros_;
  int at_;
  int depth_ = 0;
};

struct Group {
  Value outer;      ///< Whether the lines round it are compiled.
  Value taken = 0;  ///< Whether one of its earlier branches is.
};

/// Follows the `#define` or `#undef` at `at`, which may or may not be compiled.
void redefine(const Tokens& tokens, int at, bool is_certain, Macros& macros) {
  const int name = tokens.after(at + 1);
  const int body = tokens.after(name);
  macros.erase(std::string(tokens[name].text));
  if (!is_certain || tokens.directive_at(at) == "undef") return;
  macros[std::string(tokens[name].text)] = tokens.after(body) == tokens.size() ? tokens[body].text : "";
}

}  // namespace

std::vector<bool> live_tokens(const Tokens& tokens, Macros macros) {
  std::vector<bool> result(tokens.size());
  std::vector<Group> groups;
  Value compiled = 1;
  for (int at = 0; at < tokens.size(); ++at) {
    const std::string_view directive = tokens.directive_at(at);
    const bool opens = directive == "if" || directive == "ifdef" || directive == "ifndef";
    if (opens) groups.push_back({.outer = compiled});
    if (!groups.empty() && (opens || directive == "elif" || directive == "else")) {
      Condition condition(tokens, macros, tokens.after(at + 1));
      Value holds = directive == "else" ? 1 : directive.ends_with("def") ? condition.is_defined() : condition.value();
      if (directive == "ifndef") holds = negation(holds);
      Group& group = groups.back();
      compiled = conjunction(group.outer, conjunction(negation(group.taken), holds));
      group.taken = disjunction(group.taken, holds);
    } else if (!groups.empty() && directive == "endif") {
      compiled = groups.back().outer;
      groups.pop_back();
    } else if ((directive == "define" || directive == "undef") && compiled != 0) {
      redefine(tokens, at, compiled == 1, macros);
    }
    result[at] = compiled != 0;
  }
  return result;
}

}  // namespace jumar::driver
