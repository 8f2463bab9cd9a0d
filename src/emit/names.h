/// C++ identifiers that stay as close to the user's names as the language and the vendor's headers allow.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "ir/kernel.h"

namespace jumar::emit {

/// `name` with only the characters of an identifier, and with no underscore at either end or next to another.
std::string identifier(std::string_view name);

/// The names that are visible at one point of a function. None hides another.
class Names {
 public:
  explicit Names(const ir::Kernel& kernel) : kernel_(kernel) {}

  /// Frees every name that was taken during its life.
  class Scope {
   public:
    explicit Scope(Names& names) : names_(names), outer_(names.visible_.size()) {}
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope() { names_.visible_.resize(outer_); }

   private:
    Names& names_;
    size_t outer_;
  };

  std::string take(std::string_view wanted);
  const std::string& bind(ir::VarId var) { return variables_[var] = take(kernel_[var].name); }
  const std::string& bind(ir::BufferId buffer, std::string_view wanted) { return tensors_[key(buffer)] = take(wanted); }

  const std::string& operator[](ir::VarId var) const { return variables_.at(var); }
  const std::string& operator[](ir::BufferId buffer) const { return tensors_.at(key(buffer)); }

  /// Indices are flat, so views that differ only in shape are one tensor.
  using TensorKey = std::pair<ir::BufferId, DType>;
  TensorKey key(ir::BufferId buffer) const { return {kernel_.root(buffer), kernel_[buffer].dtype}; }

 private:
  const ir::Kernel& kernel_;
  std::vector<std::string> visible_;
  std::map<ir::VarId, std::string> variables_;
  std::map<TensorKey, std::string> tensors_;
};

}  // namespace jumar::emit
