// What the range analysis says of random expressions holds for every value that their variables are tried with.
#include "passes/analysis/bounds.h"

#include <gtest/gtest.h>

#include "../ir/testing.h"
#include "ir/queries.h"
#include "ir/walk.h"

namespace jumar::passes {
namespace {

using namespace ir;

/// Loop indices, and bindings of expressions of them.
class Scope {
 public:
  explicit Scope(uint64_t seed) : random(seed, false) {
    for (int i = 0; i < 3; ++i) {
      const int64_t begin = random.below(3) == 0 ? random.below(40) - 20 : 0;
      const Range values{begin, begin + random.below(i == 0 ? 3 : 70)};
      const VarId var = add(DType::I32);
      bounds.declare_loop(var, values.min, values.max + 1);
      loops_.emplace_back(var, values);
    }
    for (int i = 0; i < 2; ++i) {
      const Expr value = index(2);
      lets_.push_back({add(value.dtype()), value});
      bounds.declare_let(lets_.back().var, value);
    }
  }

  /// Index arithmetic that is too small to overflow, which the analysis takes for granted of what is compared or
  /// divided.
  Expr index(int depth) {
    constexpr int64_t kNumbers[] = {0, 1, 2, 3, 4, 7, 8, 16, 32, 64, -1, -8};
    const Expr number = kNumbers[random.below(std::size(kNumbers))];
    if (depth == 0) return random.below(4) == 0 ? number : random.leaves[random.below(random.leaves.size())];
    const Expr a = index(depth - 1);
    const Expr b = random.below(2) == 0 ? number : index(random.below(depth));
    using enum ExprKind;
    constexpr ExprKind kKinds[] = {Add, Add, Add, Sub, Sub, Div, Mod, Min, Max, BitAnd, Shr};
    switch (random.below(8)) {
      case 0: return select(apply(static_cast<ExprKind>(static_cast<int>(Lt) + random.below(6)), {a, b}), a, index(0));
      case 1: return cast(random.below(2) == 0 ? DType::I64 : DType::I32, a);
      case 2:
      case 3: return depth <= 2 ? a * (depth == 1 ? b % 64 : number) : a;
      default: return apply(kKinds[random.below(std::size(kKinds))], {a, b});
    }
  }

  /// Gives each loop index a value, often its first or last.
  void choose_point() {
    point_.clear();
    for (const auto& [var, values] : loops_) {
      const int64_t any = values.min + random.below(values.max - values.min + 1);
      point_.push_back({var, random.below(2) == 0 ? any : random.below(2) == 0 ? values.min : values.max});
    }
    for (const Let& let : lets_) point_.push_back({let.var, value_of(let.value)});
  }

  /// By constant folding.
  Expr value_of(Expr expr) const {
    for (const auto& [var, value] : point_) expr = substitute(expr, var, value);
    return expr;
  }

  RandomExprs random;
  Kernel kernel = with_blocks();
  Bounds bounds{kernel};

 private:
  static Kernel with_blocks() {
    Kernel kernel{.blocks = 1};
    kernel.block_var = kernel.add(Variable{.name = "block"});
    kernel.subblock_var = kernel.add(Variable{.name = "subblock"});
    return kernel;
  }

  VarId add(DType dtype) {
    const VarId var = kernel.add(Variable{.name = "v", .dtype = dtype});
    random.leaves.push_back(kernel.read(var));
    return var;
  }

  std::vector<std::pair<VarId, Range>> loops_;
  std::vector<Let> lets_;
  std::vector<Let> point_;
};

void expect_range_and_alignment(Scope& scope, const Expr& expr) {
  const int64_t value = *scope.value_of(expr).as_int();
  const Range range = scope.bounds.range(expr);
  EXPECT_TRUE(range.min <= value && value <= range.max) << value << " is not in " << range.min << ".." << range.max;
  EXPECT_EQ(value % scope.bounds.alignment(expr), 0);
}

TEST(Bounds, SimplifyKeepsTheValueOfIndexArithmetic) {
  int shrunk = 0;
  for (uint64_t seed = 0; seed < 3000 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Scope scope(seed);
    const Expr expr = scope.index(4);
    const Expr simple = scope.bounds.simplify(expr);
    shrunk += node_count(simple) < node_count(expr) ? 1 : 0;
    for (int point = 0; point < 6; ++point) {
      scope.choose_point();
      EXPECT_EQ(scope.value_of(simple).as_int(), scope.value_of(expr).as_int());
      expect_range_and_alignment(scope, expr);
    }
  }
  EXPECT_GT(shrunk, 1000);
}

TEST(Bounds, RangeAndAlignmentHoldInEveryIntegerDTypeAndWhenValuesWrap) {
  for (uint64_t seed = 0; seed < 6000 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Scope scope(seed);
    const DType dtype = scope.random.dtype();
    if (!is_integer(dtype)) continue;
    const Expr expr = scope.random.expr(dtype, 3);
    for (int point = 0; point < 4; ++point) {
      scope.choose_point();
      expect_range_and_alignment(scope, expr);
    }
  }
}

}  // namespace
}  // namespace jumar::passes
