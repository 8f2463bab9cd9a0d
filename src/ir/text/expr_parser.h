#pragma once

#include <map>
#include <string_view>
#include <vector>

#include "ir/kernel.h"
#include "ir/text/tokens.h"

namespace jumar::ir::text {

/// What each name means at the parser's position. Every binding makes a variable of its own.
class Scope {
 public:
  void declare(const Token& name, Param id);
  bool contains(const Token& name) const { return ids_.contains(name.text); }
  Param find(const Token& name) const;
  BufferId buffer(const Token& name) const;

  /// `forget(mark())` ends the scope of what was declared in between.
  size_t mark() const { return declared_.size(); }
  void forget(size_t mark);

 private:
  std::map<std::string_view, Param> ids_;
  std::vector<std::string_view> declared_;
};

/// Counts one level of the parser's recursion while it lives, and refuses a text that would exhaust the stack.
class Nesting {
 public:
  Nesting(int& depth, int most, const Token& where);
  Nesting(const Nesting&) = delete;
  Nesting& operator=(const Nesting&) = delete;
  ~Nesting() { --depth_; }

 private:
  int& depth_;
};

/// Builds through `apply` and `cast`, so mixed dtypes are brought together and constants are folded.
class ExprParser {
 public:
  ExprParser(Tokens& tokens, const Kernel& kernel, const Scope& scope)
      : tokens_(tokens), kernel_(kernel), scope_(scope) {}

  Expr expression();
  /// A constant is converted to `dtype`.
  Expr expression(DType dtype);
  /// Expressions between commas, up to and with `closing`.
  std::vector<Expr> list(std::string_view closing);
  DType dtype();
  int64_t integer(int64_t max);

 private:
  Expr infix(int weakest);
  Expr prefix();
  Expr named();
  Expr call();
  Expr conversion(DType to);
  Expr reinterpretation(const Token& where);
  Expr build(const Token& where, ExprKind kind, std::vector<Expr> operands);

  Tokens& tokens_;
  const Kernel& kernel_;
  const Scope& scope_;
  int depth_ = 0;
  int operators_ = 0;  ///< In the outermost expression in hand.
};

}  // namespace jumar::ir::text
