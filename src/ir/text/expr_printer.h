#pragma once

#include <map>
#include <string>
#include <vector>

#include "ir/kernel.h"

namespace jumar::ir::text {

/// A name as it follows its sigil: in quotes if need be.
std::string spell(std::string_view name);

/// Gives out names that differ from all others in scope.
class Names {
 public:
  explicit Names(const Kernel& kernel) : kernel_(kernel) {}

  const std::string& declare(Param id);
  std::string operator[](Param id) const;

  /// `forget(mark())` ends the scope of what was declared in between.
  size_t mark() const { return declared_.size(); }
  void forget(size_t mark);

 private:
  std::string plain(Param id) const;

  const Kernel& kernel_;
  std::vector<Param> declared_;
  std::map<Param, std::vector<std::string>> spellings_;  ///< Several only in a kernel that does not verify.
  std::map<std::string, int> namesakes_;                 ///< How many in scope have each plain name.
};

/// `known` is the dtype that the parser will give a plain number in this place.
std::string print_expr(const Names& names, const Expr& expr, std::optional<DType> known = std::nullopt);

}  // namespace jumar::ir::text
