#include "driver/conditions.h"

#include <charconv>

namespace jumar::driver {
namespace {

using Value = std::optional<int64_t>;  ///< None if unknown.

/// 0 for a macro that is known not to be defined.
Value macro(std::string_view name) {
  if (name == "__CCE_AICORE__") return 220;
  if (name == "__NPU_ARCH__") return 2201;
  if (name == "ASCENDC_CPU_DEBUG" || name == "__CCE_KT_TEST__") return 0;
  if (name.starts_with("__DAV_") && !name.starts_with("__DAV_C220") && name != "__DAV_CUBE__" &&
      name != "__DAV_VEC__") {
    return 0;
  }
  return std::nullopt;
}

Value truth(Value value) { return value ? Value(*value != 0) : value; }
Value negation(Value value) { return value ? Value(*value == 0) : value; }
Value conjunction(Value a, Value b) { return a == 0 || b == 0 ? 0 : a && b ? Value(1) : std::nullopt; }
Value disjunction(Value a, Value b) { return negation(conjunction(negation(a), negation(b))); }

class Condition {
 public:
  Condition(const Tokens& tokens, int begin) : tokens_(tokens), at_(begin) {}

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
    if (token == "defined") return truth(primary());
    if (token == "(") {
      const Value inner = any();
      return accept(")") ? inner : std::nullopt;
    }
    if (token.kind != TokenKind::Number) return macro(token.text);
    int64_t number = 0;
    const char* end = token.text.data() + token.text.size();
    return std::from_chars(token.text.data(), end, number).ptr == end ? Value(number) : std::nullopt;
  }

  const Tokens& tokens_;
  int at_;
  int depth_ = 0;
};

struct Group {
  bool outer_live = true;
  bool decided = false;  ///< An earlier branch is certainly taken.
};

}  // namespace

std::vector<bool> live_tokens(const Tokens& tokens) {
  std::vector<bool> result(tokens.size());
  std::vector<Group> groups;
  bool live = true;
  for (int at = 0; at < tokens.size(); ++at) {
    const std::string_view directive = tokens.directive_at(at);
    const bool opens = directive == "if" || directive == "ifdef" || directive == "ifndef";
    if (opens) groups.push_back({.outer_live = live});
    if (!groups.empty() && (opens || directive == "elif" || directive == "else")) {
      Value taken = directive == "else" ? 1 : Condition(tokens, tokens.after(at + 1)).value();
      if (directive == "ifndef") taken = negation(taken);
      live = groups.back().outer_live && !groups.back().decided && taken != 0;
      groups.back().decided |= taken == 1;
    } else if (!groups.empty() && directive == "endif") {
      live = groups.back().outer_live;
      groups.pop_back();
    }
    result[at] = live;
  }
  return result;
}

}  // namespace jumar::driver
