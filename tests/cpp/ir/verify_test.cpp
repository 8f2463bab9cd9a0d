#include "ir/verify.h"

#include <gtest/gtest.h>

#include "ir/testing.h"
#include "ir/text.h"
#include "support/text.h"

namespace jumar::ir {
namespace {

Kernel kernel_of(std::string_view lines) {
  return parse(cat("kernel @k {\ninput %g: f32[4, 8]\nlocal %u: ub f32[8]\nscalar %s: f32\n", lines, "\n}"), "test");
}

std::string complaint(const Kernel& kernel) {
  return fault_of([&] { verify(kernel); }).message;
}

TEST(Verify, NamesWhatIsMalformed) {
  const std::pair<std::string_view, std::string_view> cases[] = {
      {"%g[0] = 1", "`g` has rank 2, but is indexed with rank 1"},
      {"%u[%s] = 1", "an index must be an integer, not float32"},
      {"%u[0] = i32(%s)", "the stored value must be float32, but `i32(s)` is int32"},
      {"%s = 1", "`s` is assigned to, but is not mutable"},
      {"if 1 { }", "a condition must be bool, but `1` is int32"},
      {"on cube { on vector { } }", "vector code cannot be inside cube code"},
      {"copy %u, %g", "this `copy` needs regions of rank 1, but that of `g` has rank 2"},
      {"copy %u, %u with accumulate", "`copy` has no flag `accumulate`"},
      {"select_bits %u, %u, %u", "`select_bits` cannot take 3 regions and 0 arguments"},
      {"vdup %u, mask=%s", "the field `mask` must be an integer, not float32"},
      {"get_value %u", "`get_value` is written as a load or a store"},
      {"local %v: f32[i32(%s)]\n%v[0] = 1", "`v` is on chip, so its shape must be constant"},
      {"blocks i32(%u[0])", "the number of blocks may use only symbols and scalar parameters"},
  };
  for (const auto& [lines, message] : cases) EXPECT_EQ(complaint(kernel_of(lines)), message);
}

TEST(Verify, HoldsAKernelToEachOfItsFacts) {
  const std::pair<Fact, std::string_view> cases[] = {
      {Fact::Vectorized, "parallel %i in 0..4 { }"},
      {Fact::Placed, "local %v: f32[8]\n%v[0] = 1"},
      {Fact::Routed, "local %l: l1 f32[8]\ncopy %l, %u"},
      {Fact::Staged, "map (%i < 8) %g[0, %i] = 1"},
      {Fact::CoresSplit, "barrier all"},
      {Fact::CoresSplit, "on vector { }\non vector { }"},
      {Fact::CoresSplit, "on cube { }"},
      {Fact::Lowered, "%u[0] = exp(%s)"},
      {Fact::Lowered, "%u[0] = f32(%s, floor)"},
      {Fact::Lowered, "copy %u, %u"},
      {Fact::Flat, "%g[0, 0] = 1"},
      {Fact::Flat, "%u[0u8] = 1"},
      {Fact::Addressed, "%u[0] = 1"},
      {Fact::Numbered, "set_flag v -> s, -1"},
      {Fact::Numbered, "cross_wait -2"},
  };
  for (const auto& [fact, lines] : cases) {
    Kernel kernel = kernel_of(lines);
    verify(kernel);
    kernel.facts = {fact};
    EXPECT_TRUE(complaint(kernel).starts_with(cat("the kernel is said to be `", fact, '`'))) << lines;
  }
}

TEST(Verify, AVariableMayBeBoundAgainOnlyOutsideItsScope) {
  Kernel kernel = kernel_of("for %i in 0..4 { %u[%i] = 1 }");
  const Stmt loop = kernel.body[0];
  kernel.body.push_back(loop);
  verify(kernel);

  kernel.body[1].as<For>()->body.push_back(loop);
  EXPECT_EQ(complaint(kernel), "`i` is bound again while it is in scope");

  kernel.body[1] = loop.as<For>()->body[0];
  EXPECT_EQ(complaint(kernel), "`i` is used where it is not bound");
}

}  // namespace
}  // namespace jumar::ir
