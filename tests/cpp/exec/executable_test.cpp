#include "exec/executable.h"

#include <gtest/gtest.h>

#include <numeric>

#include "exec/format.h"
#include "ir/testing.h"
#include "ir/text.h"
#include "ir/walk.h"
#include "support/text.h"

namespace jumar::exec {
namespace {

using Lines = std::vector<std::string>;

/// Records what a program asks of it. Reading address `a` gives `memory[a]`; all else is 1, undefined with the handle
/// `a`.
class RecordingCore final : public device::Core {
 public:
  std::map<uint64_t, uint64_t> memory;
  std::vector<Instruction> issued;
  Lines log;
  int64_t steps = 0;

  device::CoreId id() const override { return {3, CoreKind::Vector, 1}; }
  int blocks() const override { return 4; }
  int64_t kept_elements() const override { return 0; }
  std::span<const uint64_t> tensor_addresses() const override { return kAddresses; }
  void issue(const Instruction& instruction) override { issued.push_back(instruction); }
  Scalar get_value(const Instruction& instruction) override {
    const uint64_t address = instruction.operands[0].address;
    issued.push_back(instruction);
    return memory.contains(address) ? Scalar{memory[address]} : Scalar{1, address};
  }
  void issue_with(const Instruction& instruction, uint64_t undefined) override {
    log.push_back(cat(instruction.op, " with ", undefined));
  }
  void undefined_use(uint64_t undefined, std::string_view use, Site, const Trips&) override {
    log.push_back(cat(undefined, " in ", use));
  }
  void count_steps(int64_t count, Site) override { steps += count; }
  void print(std::string_view text) override { log.emplace_back(text); }

 private:
  static constexpr uint64_t kAddresses[] = {0x10000, 0x20000};
};

Executable executable_of(std::string_view declarations, std::string_view body) {
  return Executable(
      ir::parse(cat("kernel @k {\nfacts executable\n", declarations, "\non vector {\n", body, "\n}\n}"), "test"));
}

/// `%u[i]` is at address `i`.
RecordingCore run(std::string_view body, std::map<uint64_t, uint64_t> memory = {}) {
  RecordingCore core;
  core.memory = std::move(memory);
  executable_of("local %u: ub i8[64] at 0\nview %b: bool[64] of %u", body).program({})->run(core);
  return core;
}

TEST(Executable, RandomExpressionsEqualTheirFoldedValues) {
  constexpr int kPerKernel = 100;
  for (int seed = 0; seed < 400; ++seed) {
    ir::RandomExprs random(seed, false);
    ir::Kernel kernel = executable_of("", "").kernel();
    Binding binding;
    std::vector<ir::BufferId> buffers;
    RecordingCore core;
    for (int i = 0; i < kDTypeCount; ++i) {
      const auto dtype = static_cast<DType>(i);
      const ir::VarId var = kernel.add(ir::Variable{cat("v", i), dtype});
      kernel.params.emplace_back(var);
      binding.values[var] = random.constant(dtype)->bits;
      buffers.push_back(kernel.add(ir::Buffer{"u", dtype, {1}, ir::BufferRole::Local, Mem::UB, std::nullopt, 32 * i}));
      core.memory[32 * i] = random.constant(dtype)->bits;
      random.leaves.insert(random.leaves.end(), {kernel.read(var), kernel.read({buffers[i], {0}})});
    }
    std::vector<ir::Expr> exprs(kPerKernel);
    for (ir::Expr& expr : exprs) {
      expr = random.expr(random.dtype(), 1 + random.below(4));
      kernel.body[0].as<ir::OnCore>()->body.push_back(
          {ir::Store{{buffers[static_cast<int>(expr.dtype())], {0}}, expr}});
    }
    Executable(kernel).program(binding)->run(core);
    std::erase_if(core.issued, [](const Instruction& it) { return it.op == Op::GetValue; });
    ASSERT_EQ(core.issued.size(), kPerKernel);

    const auto known = [&](const ir::Expr& it) {
      if (it.kind() == ir::ExprKind::Var) return ir::constant_of_bits(it.dtype(), binding.values[it->var]);
      if (it.kind() == ir::ExprKind::Load)
        return ir::constant_of_bits(it.dtype(), core.memory[*kernel[it->buffer].address]);
      return it;
    };
    for (int i = 0; i < kPerKernel; ++i) {
      ASSERT_EQ(static_cast<ir::Bits>(core.issued[i].fields[scalar::kValue]), ir::rewrite(exprs[i], known)->bits)
          << "seed " << seed << ": " << ir::print(kernel, exprs[i]);
    }
  }
}

TEST(Executable, InstructionsCarryAddressesBoundsAndFields) {
  const Executable executable = executable_of(R"(input %x: f32[100]
      scalar %gap: i16
      output %y: f16[50]
      local %u: ub f32[9] at 64
      view %h: f16[18] of %u
      blocks 4 as %b
      vector_cores 2 as %v)",
                                              "dma_out %y[%b * 10 + %v], %h[16], length=2, dst_gap=%gap");
  const std::vector<Argument> arguments = {TensorArgument{"float32", {100}}, int64_t{-7}};
  const auto program = executable.program(exec::bind(executable.kernel(), arguments));
  RecordingCore core;
  program->run(core);

  const Instruction& it = core.issued.at(0);
  const auto show = [](const Operand& o) {
    return cat(o.mem, ' ', o.dtype, ' ', o.address, ' ', o.buffer_begin, ' ', o.buffer_end);
  };
  EXPECT_EQ(show(it.operands[0]), cat("GM float16 ", 0x20000 + 62, ' ', 0x20000, ' ', 0x20000 + 100));
  EXPECT_EQ(show(it.operands[1]), "UB float16 96 64 128");
  EXPECT_EQ(join(std::span(it.fields).first(4), " "), "1 2 0 -7");
  EXPECT_EQ(join(program->describe(it.site).operand_names, ","), "y,h,,,");
  EXPECT_EQ(program->describe(it.site).loc.line, 11);
}

TEST(Executable, TripsAreTheInnermostFourLoopsThatTheUserWrote) {
  const Executable executable = executable_of("", R"(for %a in 1..2 { for %b in 2..3 { for %c in 3..4 {
      for $d in 4..5 { for %e in 5..6 { for %f in 6..7 { barrier all } } } } } })");
  const auto program = executable.program({});
  RecordingCore core;
  program->run(core);
  EXPECT_EQ(core.issued.at(0).trips, (Trips{2, 3, 5, 6}));
  EXPECT_EQ(program->describe(core.issued[0].site).loop_names, (Lines{"b", "c", "e", "f"}));
}

TEST(Executable, LetsAndLoopBoundsKeepTheValueThatTheyHad) {
  EXPECT_EQ(run(R"(var %n = 2
      let %first = %n
      for %i in 0..%n { %n = %n + 10 }
      for %i in 5..5 { %n = 0 }
      while %n % 5 != 0 { %n = %n + 1 }
      if %n < 0 { print "no" } else if %n == 25 { print "%d %d", %first, %n } else { print "no" })")
                .log,
            Lines{"2 25"});
}

TEST(Executable, LoopTripsAreCounted) {
  EXPECT_NEAR(run("for %i in 0..10000 { }").steps, 10000, 256);
  EXPECT_NEAR(run("var %i = 0\nwhile %i < 10000 { %i = %i + 1 }").steps, 10000, 256);
}

TEST(Executable, ReadsNoMoreThanAnExpressionNeeds) {
  const RecordingCore core = run(R"(print "%d%d%d", %b[0] && %b[9], %b[1] || %b[9], select(%b[1], %u[2], %u[9]))",
                                 {{0, 0}, {1, 0x80}, {2, 0xfe}});
  EXPECT_EQ(core.log, Lines{"01-2"});
  EXPECT_EQ(join(core.issued, " ", [](const Instruction& it) { return it.operands[0].address; }), "0 1 1 2");
}

TEST(Executable, UndefinedScalarsAreFollowedToTheirUses) {
  EXPECT_EQ(run(R"(let %x = i32(%u[7]) + 1
      if %x > 0 { }
      for %i in 0..%x { }
      vdup %u[%x], mask=%x, scalar=i8(%x)
      %u[0] = %u[8])")
                .log,
            (Lines{"7 in a branch", "7 in a loop bound", "7 in an address", "7 in an instruction's field",
                   "vdup with 7", "set_value with 8"}));
  EXPECT_EQ(run(R"(var %late = 0i8
      var %now = 0i8
      for %i in 0..3 {
        %u[0] = %late
        %late = %now
        %now = %u[9]
      })")
                .log,
            Lines{"set_value with 9"});
}

TEST(Executable, UndefinedScalarsThatCannotMatterAreNotReported) {
  EXPECT_EQ(run(R"(let %no = %b[0]
      let %junk = %b[7]
      if %junk && %no { }
      if %no && %junk { }
      if %junk || !%no { }
      if select(%no, %junk, true) { }
      var %x = %junk
      %x = true
      if %x { print "then" }
      if %junk && !%no { }
      if %junk || %b[8] && %junk { })",
                {{0, 0}})
                .log,
            (Lines{"then", "7 in a branch", "7 in a branch"}));
}

TEST(Executable, ABlockHasTheCoresThatHaveCode) {
  const auto shape = [](std::string_view lines) {
    const Executable executable(ir::parse(cat("kernel @k {\nfacts executable\n", lines, "\n}"), "test"));
    const device::BlockShape it = executable.program({})->shape();
    return std::pair(it.cube, it.vectors);
  };
  EXPECT_EQ(shape("on cube { }"), std::pair(true, 0));
  EXPECT_EQ(shape("vector_cores 1\non vector { }"), std::pair(false, 1));
  EXPECT_EQ(shape("on vector { }\non cube { }"), std::pair(true, 2));
  EXPECT_EQ(ir::fault_of([] { return Executable(ir::parse("kernel @k { }", "test")); }).code, Code::InvalidKernel);
}

TEST(Executable, RunsOnTheDevice) {
  const Executable executable = executable_of(R"(symbol %n
      input %x: f32[%n]
      scalar %factor: f32
      output %y: f32[%n]
      local %u: ub f32[64] at 0
      blocks %n / 128 as %b
      vector_cores 2 as %v)",
                                              R"(let %start = %b * 128 + %v * 64
      dma %u, %x[%start], elements=64
      set_flag mte2 -> v, 0
      wait_flag mte2 -> v, 0
      vmuls %u, %u, mask=64, scalar=%factor
      set_flag v -> mte3, 0
      wait_flag v -> mte3, 0
      dma %y[%start], %u, elements=64
      print "%d.%d ", %b, %v)");
  std::vector<float> x(256);
  std::vector<float> y(256);
  std::iota(x.begin(), x.end(), 0);
  const std::vector<Argument> arguments = {TensorArgument{"float32", {256}}, 0.5};
  const uintptr_t addresses[] = {reinterpret_cast<uintptr_t>(x.data()), reinterpret_cast<uintptr_t>(y.data())};
  const LaunchResult result = executable.launch(exec::bind(executable.kernel(), arguments), addresses, {});
  EXPECT_TRUE(result.diagnostics.empty()) << render(result.diagnostics[0]);
  EXPECT_EQ(result.output, "0.0 0.1 1.0 1.1 ");
  for (size_t i = 0; i < x.size(); ++i) ASSERT_EQ(y[i], x[i] / 2);
}

TEST(Format, ConvertsEachValueToWhatItsDirectiveAsksFor) {
  const TypedBits args[] = {{DType::I8, 0xff}, {DType::F16, 0x3e00}, {DType::U64, ~ir::Bits{0}}};
  EXPECT_EQ(format("%d %f %lu%%", args), "-1 1.500000 18446744073709551615%");
  EXPECT_EQ(format("%x|%-6.2f|%d", args), "ffffffff|1.50  |18446744073709551615");
  EXPECT_EQ(format("%.1f %03d", args), "-1.0 001");
  EXPECT_EQ(format("%s %s %p %d", args), "-1 1.5 0xffffffffffffffff %d");
  EXPECT_EQ(format("%n %*d %99999d %", args), "%n %*d %99999d %");
}

}  // namespace
}  // namespace jumar::exec
