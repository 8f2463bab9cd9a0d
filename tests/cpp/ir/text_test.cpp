#include "ir/text.h"

#include <gtest/gtest.h>

#include "ir/limits.h"
#include "ir/testing.h"
#include "ir/verify.h"
#include "support/repeated.h"
#include "support/text.h"

namespace jumar::ir {
namespace {

/// Well-formed kernels that use every kind of statement, every instruction and awkward names.
class RandomKernel {
 public:
  explicit RandomKernel(uint64_t seed) : random_(seed, true) {}

  Kernel make() && {
    kernel_ = {.name = name(), .loc = loc(), .dialect = static_cast<Dialect>(random_.below(2))};
    kernel_.switches.insert(static_cast<Switch>(random_.below(6)));
    kernel_.symbols = {bind(DType::I32)};
    const VarId rows = bind(DType::I64);
    kernel_.blocks = random_.leaves[0] / 64;
    kernel_.params = {kernel_.add(Buffer{name(), random_.dtype(), random_.leaves, BufferRole::Input, Mem::GM}), rows};
    kernel_.add(Buffer{name(), random_.dtype(), {8, 16}, BufferRole::Scratch, Mem::L0A, std::nullopt, 512, loc()});
    kernel_.view(kernel_.add(Buffer{name(), random_.dtype(), {4, 4}}), DType::U8, {2, 8});
    kernel_.block_var = bind(DType::I32);
    kernel_.subblock_var = bind(DType::I32);
    kernel_.vector_cores = random_.below(3);
    kernel_.body = block(3);
    return std::move(kernel_);
  }

 private:
  std::string name() {
    constexpr std::string_view kNames[] = {"a", "a", "a.1", "b.c", "", "2x", "长度", "a \"b\"\n", "\xff", "for", "loc"};
    return std::string(kNames[random_.below(std::size(kNames))]);
  }
  SourceLoc loc() { return {intern_path(name()), random_.below(4), random_.below(9), random_.below(9)}; }

  VarId bind(DType dtype, bool is_mutable = false) {
    const VarId var = kernel_.add(Variable{name(), dtype, is_mutable, random_.below(3) == 0});
    random_.leaves.push_back(kernel_.read(var));
    return var;
  }

  Expr expr(DType dtype) { return random_.expr(dtype, random_.below(4)); }
  Expr index() { return random_.below(2) == 0 ? 0 : expr(random_.below(2) == 0 ? DType::I32 : DType::I64); }
  Element element() { return {static_cast<BufferId>(random_.below(kernel_.buffers.size())), {index(), index()}}; }
  Store store() {
    Element target = element();
    const DType dtype = kernel_[target.buffer].dtype;
    return {std::move(target), random_.below(3) == 0 ? cast(dtype, kernel_.read(element())) : expr(dtype)};
  }
  Region region() {
    const Element start = element();
    return random_.below(2) == 0 ? kernel_.whole(start.buffer) : Region{start.buffer, start.indices, {index(), 4}};
  }

  Instr instruction() {
    Instr instr{.op = static_cast<Op>(random_.below(kOpCount))};
    if (instr.op == Op::GetValue || instr.op == Op::SetValue) instr.op = Op::SetFlag;
    const OpSpec& spec = spec_of(instr.op);
    while (instr.operands.size() < spec.operands.size()) instr.operands.push_back(element());
    for (int i = 0; i < kMaxFields; ++i) {
      const FieldKind kind = random_.below(2) == 0 ? FieldKind::Unused : spec.fields[i].kind;
      if (kind == FieldKind::Integer) instr.fields[i] = index();
      if (kind == FieldKind::Choice) instr.fields[i] = random_.below(spec.fields[i].choices.size());
      if (kind == FieldKind::Scalar) instr.fields[i] = expr(kernel_.scalar_dtype(instr, i));
    }
    return instr;
  }

  decltype(Stmt::node) node(int depth) {
    switch (random_.below(depth > 0 ? 12 : 8)) {
      case 0: return store();
      case 1: return Print{name(), {expr(random_.dtype())}};
      case 2: return Tile{TileKind::Copy, {region(), region()}, {expr(DType::F16)}, {TileFlag::Clip, TileFlag::Relu}};
      case 3: return Tile{TileKind::CompareBits, {region(), region()}, {random_.below(6), expr(DType::F32)}};
      case 4: {
        const Expr extent = index();
        const Map::Axis axis{bind(DType::I16), extent};
        const Store it = store();
        return Map{{axis}, it.target, it.value, random_.below(2) == 0};
      }
      case 8: return If{expr(DType::Bool), block(depth - 1), block(depth - 1)};
      case 9: return While{expr(DType::Bool), block(depth - 1)};
      case 10: return OnCore{CoreKind::Vector, block(depth - 1)};
      case 11: {
        For loop{{}, index(), index(), {}, static_cast<LoopKind>(random_.below(3)), random_.below(3)};
        loop.var = bind(DType::I32);
        loop.body = block(depth - 1);
        return loop;
      }
      default: return instruction();
    }
  }

  Block block(int depth) {
    const size_t outer = random_.leaves.size();
    Block body;
    for (int count = random_.below(5); count > 0; --count) {
      if (random_.below(4) == 0) {
        const Expr value = expr(random_.dtype());
        const VarId var = bind(value.dtype(), random_.below(2) == 0);
        body.push_back({Let{var, value}, loc()});
        if (kernel_[var].is_mutable) body.push_back({Assign{var, expr(value.dtype())}, loc()});
      }
      const size_t scope = random_.leaves.size();
      body.push_back({node(depth), loc()});
      random_.leaves.resize(scope);
    }
    random_.leaves.resize(outer);
    return body;
  }

  RandomExprs random_;
  Kernel kernel_;
};

std::string reprint(std::string_view expression) {
  const Kernel kernel = parse(cat("kernel @k {\nscalar %a\nscalar %h: f16\nlet %x = ", expression, "\n}"), "test");
  return print(kernel, kernel.body[0].as<Let>()->value);
}

std::string kernel_with(std::string_view body) {
  return cat("kernel @k {\nscalar %a\ninput %x: i32[8]\n", body, "\n}");
}

std::string refusal_of(std::string_view body) {
  const Diagnostic fault = fault_of([&] { parse(kernel_with(body), "test"); });
  EXPECT_EQ(fault.code, Code::NotImplemented);
  return fault.message;
}

TEST(IrText, RandomKernelsVerifyAndSurviveTheRoundTrip) {
  for (int seed = 0; seed < 500; ++seed) {
    const Kernel kernel = RandomKernel(seed).make();
    const bool with_locations = seed % 2 == 0;
    const std::string text = print(kernel, with_locations);
    SCOPED_TRACE(text);
    verify(kernel);
    const Kernel parsed = parse(text, "test");
    verify(parsed);
    ASSERT_EQ(print(parsed, with_locations), text);
  }
}

TEST(IrText, ExpressionsComeBackWithTheSameStructureAndBits) {
  Kernel kernel =
      parse("kernel @k {\nscalar %a\nscalar %b: u64\nscalar %c: bf16\nscalar %d: i8\nlet %x = 0\n}", "test");
  RandomExprs random(1, true);
  for (const Param& param : kernel.params) random.leaves.push_back(kernel.read(std::get<VarId>(param)));
  for (int i = 0; i < 10000; ++i) {
    const Expr expr = kernel.body[0].as<Let>()->value = random.expr(random.dtype(), i % 5);
    ASSERT_TRUE(parse(print(kernel), "test").body[0].as<Let>()->value == expr) << print(kernel, expr);
  }
}

TEST(IrText, PrintsNoMoreThanIsNeeded) {
  EXPECT_EQ(reprint("((%a * 2) + (%a - (%a - 1)))"), "%a * 2 + (%a - (%a - 1))");
  EXPECT_EQ(reprint("((%a & 1) == 0) && !(%a < -3)"), "%a & 1 == 0 && !(%a < -3)");
  EXPECT_EQ(reprint("max(%h * 0.1f16, f16(-inf))"), "max(%h * 0.1, -inf)");
  EXPECT_EQ(reprint("%a + 1i64"), "i64(%a) + 1");
  EXPECT_EQ(reprint("float16(nan)"), "f16(nan)");
  EXPECT_EQ(reprint("-nan"), "bitcast(0xffc00000u32, f32)");
  EXPECT_EQ(reprint("-9223372036854775808"), "-9223372036854775808");
}

TEST(IrText, FillsInDefaultsAndDropsWhatIsUnused) {
  const Kernel kernel = parse(R"(// a comment
    kernel @k {
      input %x: float16[%n, 8]
      scalar %n
      local %a: ub f16[8]
      local %unused: f32[8]
      blocks 1 as %b
      copy %a[:], %x[1, :]
      for %i in 0..2 { vdup %a[0], repeat=1, scalar=1, mask_mode=LANES }
      for %i.7 in 0..2 { for %i in 0..%i.7 { cross_wait %i } }
    })",
                              "test");
  EXPECT_EQ(print(kernel), R"(jumar-ir 1
kernel @k {
  input %x: gm f16[%n, 8]
  scalar %n: i32
  local %a: ub f16[8]

  copy %a, %x[1, 0:+8]
  for %i in 0..2 {
    vdup %a, mask_mode=lanes, scalar=1.0
  }
  for %i in 0..2 {
    for %i.1 in 0..%i {
      cross_wait %i.1
    }
  }
}
)");
  EXPECT_EQ(kernel.body[0].loc, (SourceLoc{"test", 8, 7, 27}));
}

TEST(IrText, FaultsPointAtTheirLineAndColumn) {
  const std::pair<std::string_view, std::string_view> cases[] = {
      {"jumar-ir 2\n# new syntax", "1:10 this is version 2 of the IR text, and this Jumar reads only version 1"},
      {"kernel @k {\n  let %x = %y\n}", "2:12 `%y` is not declared here"},
      {"kernel @k {\n  let %x = 300u8\n}", "2:12 `300u8` does not fit in uint8"},
      {"kernel @k {\n  let %x = 1.5 & 1\n}", "2:16 `&` needs integers, and this operand is float32"},
      {"kernel @k {\n  let %x = 1\n  let %x = 2\n}", "3:7 `%x` is already declared here"},
      {"kernel @k {\n  sync_all all=1\n}", "2:12 expected a field of `sync_all`, found `all`"},
      {"kernel @k {\n  vabs\n}", "2:7 expected the `dst` operand of `vabs`, found the end of the line"},
      {"kernel @k {\n  print \"a\n}", "2:9 this string has no closing quote"},
      {"kernel @k {\n", "2:1 expected a statement or `}`, found the end of the text"},
  };
  for (const auto& it : cases) {
    const Diagnostic fault = fault_of([&] { parse(it.first, "test"); });
    EXPECT_EQ(cat(fault.labels.at(0).loc.line, ':', fault.labels.at(0).loc.column, ' ', fault.message), it.second);
  }
}

TEST(IrText, RefusesWhatWouldExhaustTheStack) {
  for (const std::string_view unit : {"(", "-", "abs(", "i8(", "%x[", "%a || %a + %a * ("}) {
    EXPECT_EQ(refusal_of("let %y = " + repeated(unit, 20'000)), "this is nested more than 4,098 deep") << unit;
  }
  EXPECT_EQ(refusal_of("let %y = " + repeated("%a + ", 20'000)), "this expression has more than 4,096 parts");
  for (const std::string_view unit : {"if true {\n", "if true {} else "}) {
    EXPECT_EQ(refusal_of(repeated(unit, 20'000)), "this is nested more than 256 deep") << unit;
  }
}

TEST(IrText, RefusesHugeTextsNamesAndShapes) {
  EXPECT_TRUE(refusal_of(std::string(16 << 20, ' ')).ends_with(" bytes, and the limit is 16 MiB"));
  EXPECT_EQ(refusal_of("let %" + std::string(4097, 'a')), "this name is longer than 4,096 bytes");
  EXPECT_EQ(refusal_of("local %b: f16[1" + repeated(" + 1", 4000) + "]\n" + repeated("copy %b, %b\n", 2000)),
            "this IR text is too large with the shapes of its operands written out");
}

TEST(IrText, ReadsBackTheDeepestThatVerifies) {
  // Each comparison but the first is printed inside a cast of its own.
  for (const std::string& body : {"let %y = %a" + repeated(" < %a", kMaxExpressionParts / 3 - 1),
                                  "let %y = " + repeated("~", kMaxExpressionParts - 1) + "%a",
                                  repeated("if true {", kMaxNesting) + "let %y = 1" + repeated("}", kMaxNesting)}) {
    const Kernel kernel = parse(kernel_with(body), "test");
    verify(kernel);
    const std::string text = print(kernel);
    EXPECT_TRUE(print(parse(text, "test")) == text);
  }
}

TEST(IrText, NumbersManyNamesakesInLinearTime) {
  std::string body;
  for (int i = 1; i <= 20'000; ++i) body += cat("let %a.", i, " = 0\n");
  EXPECT_TRUE(print(parse(kernel_with(body), "test")).ends_with("let %a.20000 = 0\n}\n"));
}

TEST(IrText, DamagedTextGivesADiagnosticOrAKernel) {
  RandomExprs random(2, true);
  int refused = 0;
  for (int seed = 0; seed < 100; ++seed) {
    const std::string text = print(RandomKernel(seed).make(), seed % 4 == 0);
    for (int trial = 0; trial < 30; ++trial) {
      std::string damaged = text;
      damaged.replace(random.below(text.size()), random.below(6), text, random.below(text.size()), random.below(6));
      if (trial == 0) damaged.resize(random.below(damaged.size()));
      const Diagnostic fault = fault_of([&] {
        const Kernel kernel = parse(damaged, "test");
        print(kernel);
        verify(kernel);
      });
      refused += fault.code == Code::InvalidKernel ? 1 : 0;
    }
  }
  EXPECT_GT(refused, 2000);
}

}  // namespace
}  // namespace jumar::ir
