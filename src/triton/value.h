/// What a name in a Triton kernel stands for at run time.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ir/expr.h"

namespace jumar::triton {

using Shape = std::vector<int64_t>;
using Exprs = std::vector<ir::Expr>;
/// Some of a block's axes, in some order.
using Axes = std::vector<int>;

inline constexpr int kMaxRank = 12;
inline constexpr int64_t kMaxElements = int64_t{1} << 20;

/// A scalar or a block, as a formula for one element. Indices, masks and addresses stay formulas for as long as they
/// can, which is what lets a load be recognised as a copy. Data is a read of a buffer that is written once.
struct Value {
  Shape shape;
  /// In terms of `Trace::axis`, without the axes of extent 1. Of a pointer: its int64 offset in elements.
  ir::Expr element;
  /// What a pointer points into.
  std::optional<ir::BufferId> tensor;
  /// A Python number, which takes the dtype of what it is combined with.
  bool is_literal = false;

  DType dtype() const { return element.dtype(); }
  int rank() const { return static_cast<int>(shape.size()); }
  bool is_constant() const { return !tensor && element.kind() == ir::ExprKind::Const; }
  bool is_zero() const { return is_constant() && element->bits == 0; }
};
using Values = std::vector<Value>;

int64_t element_count(const Shape& shape);
/// The axes that are longer than 1.
Axes long_axes(const Shape& shape);
std::string show(const Shape& shape);

}  // namespace jumar::triton
