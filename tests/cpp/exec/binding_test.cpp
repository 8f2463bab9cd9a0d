#include "exec/binding.h"

#include <gtest/gtest.h>

#include "ir/testing.h"
#include "ir/text.h"
#include "support/text.h"

namespace jumar::exec {
namespace {

using Shape = std::vector<int64_t>;

Binding bound(std::string_view declarations, const std::vector<Argument>& arguments) {
  return exec::bind(ir::parse(cat("kernel @k {\n", declarations, "\n}"), "test"), arguments);
}

/// "line: message".
std::string refusal(std::string_view declarations, const std::vector<Argument>& arguments) {
  const Diagnostic fault = ir::fault_of([&] { bound(declarations, arguments); });
  EXPECT_EQ(fault.code, Code::BadArgument);
  EXPECT_FALSE(fault.help.empty());
  return cat(fault.labels.at(0).loc.line, ": ", fault.message);
}

Argument floats(Shape shape) { return TensorArgument{"float32", std::move(shape)}; }

constexpr std::string_view kRows = R"(symbol %n
  input %x: f32[%n, 8]
  output %y: f16[%n * %times]
  scalar %times
  input %z: f32[%n]
  workspace %w: u8[%times, 3]
  blocks (%n + 3) / 4)";

TEST(Binding, SizesFollowFromSymbolsAndScalars) {
  const Binding binding = bound(kRows, {floats({10, 8}), int64_t{2}, floats({10})});
  EXPECT_EQ(binding.blocks, 3);
  EXPECT_TRUE(binding.diagnostics.empty());
  ASSERT_EQ(binding.tensors.size(), 4);
  EXPECT_EQ(binding.tensors[1].shape, Shape{20});
  EXPECT_EQ(binding.tensors[1].bytes, 40);
  EXPECT_EQ(binding.tensors[1].role, TensorRole::Output);
  EXPECT_EQ(binding.tensors[3].shape, (Shape{2, 3}));
  EXPECT_EQ(bound(kRows, {floats({0, 8}), int64_t{2}, floats({0})}).blocks, 0);
}

TEST(Binding, AWrongShapeIsReportedAndKeepsItsRealSize) {
  const Binding binding = bound(kRows, {floats({10, 8}), int64_t{2}, floats({9})});
  ASSERT_EQ(binding.diagnostics.size(), 1);
  EXPECT_EQ(binding.diagnostics[0].message, "`z` must have shape [n] = [10], but has [9]");
  EXPECT_EQ(binding.diagnostics[0].notes.at(0), "`n` is 10, from the shape of `x`");
  EXPECT_EQ(binding.diagnostics[0].labels.at(0).loc.line, 6);
  EXPECT_EQ(binding.tensors[2].bytes, 36);
}

TEST(Binding, AxesMayBeMergedOrSplitButNotExchanged) {
  const auto accepted = [](Shape shape) {
    return bound("input %x: f32[4, 6, 16]", {floats(std::move(shape))}).diagnostics.empty();
  };
  for (const Shape& shape : {Shape{384}, {24, 16}, {1, 4, 6, 1, 16}, {2, 2, 96}, {24, 4, 4}}) {
    EXPECT_TRUE(accepted(shape)) << join(shape, " ");
  }
  for (const Shape& shape : {Shape{6, 4, 16}, {16, 24}, {4, 6, 15}, {8, 48}, {0}, {}}) {
    EXPECT_FALSE(accepted(shape)) << join(shape, " ");
  }
}

TEST(Binding, AKernelThatIsToldItsLengthMayDeclareAnUpperBound) {
  const auto with_length = [](Shape shape) {
    return bound("input %x: f32[1, 1000, 4, 8]\nscalar %rows", {floats(std::move(shape)), int64_t{3}});
  };
  const Binding binding = with_length({3, 32});
  EXPECT_EQ(binding.diagnostics.at(0).severity, Severity::Warning);
  EXPECT_EQ(binding.tensors[0].shape, (Shape{1, 3, 4, 8}));
  EXPECT_EQ(binding.tensors[0].bytes, 384);
  for (const Shape& shape : {Shape{1001, 4, 8}, {3, 4, 7}, {4, 3, 8}, {2, 48}}) {
    EXPECT_EQ(with_length(shape).diagnostics.at(0).severity, Severity::Error) << join(shape, " ");
  }
  const Argument table = TensorArgument{"int32", {2}};
  EXPECT_EQ(bound("input %x: f32[9]\ninput %ends: i32[2]", {floats({3}), table}).diagnostics.at(0).severity,
            Severity::Warning);
  EXPECT_EQ(bound("input %x: f32[9]\nscalar %gain: f32", {floats({3}), 0.5}).diagnostics.at(0).severity,
            Severity::Error);
}

TEST(Binding, AWorkspaceMayHaveACopyForEachStage) {
  constexpr std::string_view kWorkspace = "input %workspace_1: f32[6, 8]";
  for (const Shape& shape : {Shape{12, 8}, {3, 6, 8}}) {
    const Binding binding = bound(kWorkspace, {floats(shape)});
    EXPECT_TRUE(binding.diagnostics.empty());
    EXPECT_EQ(binding.tensors[0].shape, (Shape{6, 8}));
  }
  for (const Shape& shape : {Shape{13, 8}, {3, 8}, {0, 8}}) {
    EXPECT_EQ(bound(kWorkspace, {floats(shape)}).diagnostics.size(), 1) << join(shape, " ");
  }
  EXPECT_EQ(bound("input %x: f32[6, 8]", {floats({12, 8})}).diagnostics.size(), 1);
}

TEST(Binding, AnInputOfAnotherRankCanStillBindASymbol) {
  EXPECT_EQ(bound("symbol %n\ninput %x: f32[%n, 8]\nblocks %n", {floats({2, 3, 8})}).blocks, 6);
  constexpr std::string_view kBoth = "symbol %n\nsymbol %m\ninput %x: f32[%n, %m]\nblocks %n";
  EXPECT_EQ(bound(kBoth, {floats({1, 3, 8})}).blocks, 3);
  EXPECT_EQ(refusal(kBoth, {floats({24})}), "4: `x` must have shape [n, m], but has [24]");
}

TEST(Binding, IntegersOfOneWidthAreInterchangeable) {
  EXPECT_EQ(bound("input %x: i8[1]", {TensorArgument{"bool", {1}}}).tensors[0].dtype, DType::I8);
  EXPECT_EQ(bound("input %x: u32[1]", {TensorArgument{"int32", {1}}}).tensors[0].dtype, DType::U32);
  EXPECT_EQ(refusal("input %x: i32[1]", {floats({1})}),
            "2: argument 1 of `k`, `x`, must have dtype int32, but has float32");
}

TEST(Binding, ScalarsAreConvertedOnlyWhereNothingIsLost) {
  const auto bits = [](std::string_view dtype, const Argument& argument) {
    return bound(cat("scalar %s: ", dtype), {argument}).values.begin()->second;
  };
  EXPECT_EQ(bits("f16", int64_t{2}), 0x4000);
  EXPECT_EQ(bits("f32", 0.5), 0x3f000000);
  EXPECT_EQ(bits("i16", int64_t{-1}), 0xffff);
  EXPECT_EQ(bits("i32", true), 1);
  EXPECT_EQ(bits("u64", ~uint64_t{0}), ~uint64_t{0});
  EXPECT_EQ(refusal("scalar %s: u64", {int64_t{-1}}),
            "1: argument 1 of `k`, `s`, must be a scalar of dtype uint64, but is the integer -1");
  EXPECT_TRUE(refusal("scalar %s: i8", {int64_t{128}}).ends_with("but is the integer 128"));
  EXPECT_TRUE(refusal("scalar %s: i32", {1.5}).ends_with("but is the float 1.5"));
}

TEST(Binding, CanGoOnPastASurplusArgument) {
  EXPECT_EQ(bound("", {true}).diagnostics.at(0).message, "kernel `k` takes 0 arguments, but was given 1");
}

TEST(Binding, TakesNoneForATensorOnlyInTheNpuirDialect) {
  EXPECT_EQ(bound("dialect npuir\ninput %x: f32[4]", {NoArgument{}}).tensors.at(0).bytes, 0);
  EXPECT_TRUE(refusal("input %x: f32[4]", {NoArgument{}}).ends_with("must be a tensor, but is None"));
}

TEST(Binding, RefusesWhatCannotBeLaunched) {
  EXPECT_EQ(refusal(kRows, {floats({1, 8}), int64_t{2}}),
            "6: kernel `k` takes 3 arguments (`x`, `times`, `z`), but was given 2");
  EXPECT_EQ(refusal("input %x: f32[1]", {1.0}), "2: argument 1 of `k`, `x`, must be a tensor, but is the float 1");
  EXPECT_EQ(refusal(kRows, {floats({1, 8}), int64_t{-2}, floats({1})}), "4: `y` cannot have the shape [-2]");
  EXPECT_EQ(refusal("scalar %n\nblocks %n", {int64_t{65536}}),
            "1: kernel `k` asks for 65,536 blocks; a launch has 0 to 65,535");
  EXPECT_EQ(refusal("symbol %n\noutput %y: f32[%n]", {}), "1: no argument of `k` gives the size `n`");
}

}  // namespace
}  // namespace jumar::exec
