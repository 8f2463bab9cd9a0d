#include <gtest/gtest.h>

#include <functional>
#include <random>

#include "device/device.h"
#include "hazards/undefined/checker.h"
#include "launch/launch.h"
#include "support/text.h"

namespace jumar {
namespace {

using device::Core;
using enum DType;
using Fields = std::initializer_list<std::pair<int, int64_t>>;

enum Tensor : uint8_t { kIn, kOut, kWork };
constexpr int kBytes = 8192;

Operand ub(uint64_t address, DType dtype = F32) { return {Mem::UB, dtype, address}; }
Operand gm(const Core& core, Tensor tensor, uint64_t offset = 0, DType dtype = F32) {
  return {Mem::GM, dtype, core.tensor_addresses()[tensor] + offset};
}

/// The site is the line.
Instruction at(Site line, Op op, std::initializer_list<Operand> operands, Fields fields = {}) {
  Instruction instruction = make_instruction(op);
  std::copy(operands.begin(), operands.end(), instruction.operands.begin());
  for (const auto& [field, value] : fields) instruction.fields[field] = value;
  instruction.site = line;
  return instruction;
}
Instruction copy(Site line, Operand dst, Operand src, int64_t elements) {
  return at(line, Op::DataCopy, {dst, src}, {{dma::kElements, elements}});
}
Instruction store_exactly(Site line, Operand dst, Operand src, int64_t bytes) {
  return at(line, Op::DataCopyPadOut, {dst, src}, {{dma::kLength, bytes}});
}

/// A launch with an input, an output and a workspace, watched by this checker alone: its programs need no flags.
class Launch final : public device::Program {
 public:
  Launch(int output_elements, std::function<void(Core&)> body, device::BlockShape shape = {})
      : body_(std::move(body)), shape_(shape) {
    const int64_t rows = output_elements % 8 == 0 ? output_elements / 8 : 1;
    tensors = {
        {"X", memory[kIn].data(), kBytes, F32, {kBytes / 4}, TensorRole::Input},
        {"Y", memory[kOut].data(), output_elements * 4UL, F32, {rows, output_elements / rows}, TensorRole::Output},
        {"W", memory[kWork].data(), kBytes, F32, {kBytes / 4}, TensorRole::Workspace}};
  }

  device::BlockShape shape() const override { return shape_; }
  device::Language language() const override { return device::Language::TileLangAscendC; }
  void run(Core& core) const override { body_(core); }
  device::SiteInfo describe(Site site) const override {
    return {.loc = {"k.py", static_cast<int>(site)}, .operand_names = {"dst", "src"}};
  }

  std::vector<Diagnostic> diagnostics(int blocks = 1, int threads = 1) const {
    device::GlobalMemory global(tensors);
    const device::LaunchView view{*this,       default_chip(), global, shape_, blocks, 24, threads > 1 ? threads : 24,
                                  threads > 1, 1 << 30};
    hazards::UndefinedChecker checker(view);
    device::Observer* const observers[] = {&checker};
    device::RunResult result = device::run(view, global, observers, {});
    EXPECT_EQ(result.outcome, device::Outcome::Completed);
    EXPECT_FALSE(result.lost_accesses);
    return result.diagnostics;
  }

  /// Each diagnostic as its message and its labels' lines.
  std::string summary(int blocks = 1) const {
    return join(diagnostics(blocks), "\n", [](const Diagnostic& found) {
      return cat(found.message, " @", join(found.labels, ",", [](const Label& label) { return label.loc.line; }));
    });
  }

  std::array<std::array<std::byte, kBytes>, 3> memory{};
  std::vector<LaunchTensor> tensors;

 private:
  std::function<void(Core&)> body_;
  device::BlockShape shape_;
};

/// Loads 40 floats to UB address 0, runs the instructions, and stores `elements` floats from address 1024 at line 9.
std::string after(const std::vector<Instruction>& instructions, int elements) {
  return Launch(elements,
                [&](Core& core) {
                  core.issue(copy(1, ub(0), gm(core, kIn), 40));
                  for (const Instruction& instruction : instructions) core.issue(instruction);
                  core.issue(store_exactly(9, gm(core, kOut), ub(1024), elements * 4));
                })
      .summary();
}

std::string spoilt(int count, int of, int origin_line, std::string_view buffer = "src") {
  return cat("undefined data reaches ", count, " of the ", plural(of, "element"), " of `Y`; it comes from `", buffer,
             "` @9,", origin_line);
}

TEST(Undefined, JunkLanesMatterOnlyIfStored) {
  const Instruction exp = at(2, Op::Exp, {ub(1024), ub(0)}, {{vec::kMask, 64}});
  EXPECT_EQ(after({exp}, 40), "");
  EXPECT_EQ(after({exp}, 43), spoilt(3, 43, 2));
}

TEST(Undefined, NamesBothLinesAndTheElements) {
  const Launch launch(64, [](Core& core) {
    core.issue(copy(1, ub(0), gm(core, kIn), 40));
    core.issue(at(2, Op::Abs, {ub(512), ub(0)}, {{vec::kMask, 64}}));
    core.issue(at(3, Op::Muls, {ub(1024), ub(512)}, {{vec::kMask, 64}, {vec::kScalar, 0}}));
    core.issue(copy(4, gm(core, kOut), ub(1024), 64));
  });
  const Diagnostic expected{
      .code = Code::Uninitialized,
      .message = "undefined data reaches 24 of the 64 elements of `Y`; it comes from `src`",
      .labels = {{{"k.py", 4}, "stores it at [5, 0] to [7, 7]"},
                 {{"k.py", 2}, "reads bytes of `src` that nothing has written"}},
      .help = "UB is not cleared between blocks: fill `src` first, or use only the part that was written"};
  EXPECT_EQ(launch.diagnostics(), std::vector{expected});
}

TEST(Undefined, AReductionIsSpoiltByActiveLanesOnly) {
  EXPECT_EQ(after({at(2, Op::WholeReduceSum, {ub(1024), ub(0)}, {{vec::kMask, 40}})}, 1), "");
  EXPECT_EQ(after({at(2, Op::WholeReduceSum, {ub(1024), ub(0)}, {{vec::kMask, 41}})}, 1), spoilt(1, 1, 2));
  EXPECT_EQ(after({at(2, Op::BlockReduceMax, {ub(1024), ub(0)}, {{vec::kMask, 64}})}, 8), spoilt(3, 8, 2));
}

TEST(Undefined, SelectTakesOnlyTheChosenSide) {
  const auto select = [](int64_t bits) {
    return after({at(2, Op::Duplicate, {ub(512, U16)}, {{vec::kMask, 4}, {vec::kScalar, bits}}),
                  at(3, Op::Copy, {ub(2048), ub(4096)}, {{vec::kMask, 32}}),
                  at(4, Op::Select, {ub(1024), ub(512, U8), ub(0), ub(2048)}, {{vec::kMask, 32}})},
                 32);
  };
  EXPECT_EQ(select(0xffff), "");
  EXPECT_EQ(select(0x7fff), spoilt(2, 32, 3));
}

TEST(Undefined, AMaskIsFollowedBitByBit) {
  std::vector<Instruction> program = {
      at(2, Op::Duplicate, {ub(160)}, {{vec::kMask, 3}}),
      at(3, Op::CompareScalar, {ub(512, U8), ub(0)}, {{vec::kMask, 64}}),
      at(4, Op::Duplicate, {ub(2048)}, {{vec::kMask, 64}}),
      at(5, Op::SelectScalar, {ub(1024), ub(512, U8), ub(2048)}, {{vec::kMask, 64}}),
  };
  EXPECT_EQ(after(program, 43), "");
  EXPECT_EQ(after(program, 45), spoilt(2, 45, 3));
  program.insert(program.end() - 1, at(6, Op::And, {ub(512, U16), ub(512, U16), ub(2048, U16)}, {{vec::kMask, 4}}));
  EXPECT_EQ(after(program, 64), "");
}

TEST(Undefined, AnUndefinedScoreSpoilsItsSort) {
  const auto sort = [](uint64_t scores, uint64_t indices) {
    return after({at(2, Op::Copy, {ub(2048), ub(0)}, {{vec::kMask, 64}}),
                  at(3, Op::Sort32, {ub(1024), ub(2048 + scores), ub(2048 + indices, U32)})},
                 64);
  };
  EXPECT_EQ(sort(0, 32), "");
  EXPECT_EQ(sort(0, 64), spoilt(8, 64, 2));
  EXPECT_EQ(sort(64, 0), spoilt(64, 64, 2));
}

TEST(Undefined, AGatherOffsetIsAnAddress) {
  const auto gather = [](int count) {
    return after({at(2, Op::Copy, {ub(2048), ub(0)}, {{vec::kMask, 64}}),
                  at(3, Op::Gather, {ub(1024), ub(0), ub(2048, U32)}, {{vec::kMask, count}})},
                 40);
  };
  EXPECT_EQ(gather(40), "");
  EXPECT_EQ(gather(41), "an undefined value reaches an address; it comes from `src` @3,2");
}

TEST(Undefined, PaddingIsDefinedOnlyIfItHasAValue) {
  const auto pad = [](int right, bool is_pad) {
    return Launch(8,
                  [=](Core& core) {
                    core.issue(at(1, Op::DataCopyPadIn, {ub(0), gm(core, kIn)},
                                  {{dma::kLength, 12}, {dma::kRightPad, right}, {dma::kIsPad, is_pad}}));
                    core.issue(copy(9, gm(core, kOut), ub(0), 8));
                  })
        .summary();
  };
  EXPECT_EQ(pad(0, false), "");
  EXPECT_EQ(pad(1, true), "");
  EXPECT_EQ(pad(1, false), spoilt(5, 8, 1, "dst"));
}

TEST(Undefined, MmadSpoilsRowsAndColumns) {
  const auto product = [](int rows, int columns, bool init) {
    const auto body = [=](Core& core) {
      const Operand a{Mem::L0A, F16}, b{Mem::L0B, F16}, c{Mem::L0C, F32};
      core.issue(copy(1, {Mem::L1, F16, 0}, gm(core, kIn, 0, F16), rows * 16));
      core.issue(copy(2, {Mem::L1, F16, 512}, gm(core, kIn, 0, F16), columns * 16));
      core.issue(at(3, Op::LoadData, {a, {Mem::L1, F16, 0}}));
      core.issue(at(4, Op::LoadData, {b, {Mem::L1, F16, 512}}));
      core.issue(at(5, Op::Mmad, {c, a, b}, {{mmad::kM, 16}, {mmad::kN, 16}, {mmad::kK, 16}, {mmad::kInit, init}}));
      core.issue(at(9, Op::Fixpipe, {gm(core, kOut), c},
                    {{fixpipe::kRows, 10}, {fixpipe::kColumns, 8}, {fixpipe::kDstStride, 8}}));
    };
    return Launch(80, body, {.cube = true, .vectors = 0}).summary();
  };
  EXPECT_EQ(product(10, 8, true), "");
  EXPECT_EQ(product(9, 8, true), spoilt(8, 80, 3));
  EXPECT_EQ(product(10, 6, true), spoilt(20, 80, 4));
  EXPECT_EQ(product(16, 16, false), spoilt(80, 80, 5, "dst"));
}

TEST(Undefined, WorkspaceCarriesItBetweenCores) {
  const auto relay = [](int elements) {
    const auto body = [=](Core& core) {
      if (core.id().kind == CoreKind::Cube) {
        core.issue(copy(1, {Mem::L1, F32}, gm(core, kIn), 8));
        core.issue(copy(2, gm(core, kWork), {Mem::L1, F32}, 16));
        return core.issue(
            at(3, Op::CrossCoreSetFlag, {}, {{cross::kPipe, static_cast<int>(Pipe::MTE3)}, {cross::kMode, 2}}));
      }
      core.issue(at(4, Op::CrossCoreWaitFlag, {}));
      core.issue(copy(5, ub(0), gm(core, kWork), 24));
      core.issue(copy(9, gm(core, kOut), ub(0), elements));
    };
    return Launch(elements, body, {.cube = true, .vectors = 1}).summary();
  };
  EXPECT_EQ(relay(8), "");
  EXPECT_EQ(relay(24), cat(spoilt(8, 24, 2), '\n', spoilt(8, 24, 5)));
}

TEST(Undefined, OnlyWhatAnOutputHoldsAtTheEndCounts) {
  const Launch launch(8, [](Core& core) {
    core.issue(copy(1, gm(core, kOut), ub(0), 8));
    core.issue(copy(2, ub(0), gm(core, kIn), 8));
    core.issue(copy(3, gm(core, kOut), ub(0), 8));
  });
  EXPECT_EQ(launch.summary(), "");
}

TEST(Undefined, AnAtomicAddReadsTheOutput) {
  const auto add = [](bool cleared) {
    return Launch(8,
                  [=](Core& core) {
                    core.issue(copy(1, ub(0), gm(core, kIn), 8));
                    if (cleared) core.issue(copy(2, gm(core, kOut), ub(0), 8));
                    core.issue(at(3, Op::SetAtomic, {}, {{atomic::kMode, 1}, {atomic::kDType, static_cast<int>(F32)}}));
                    core.issue(copy(9, gm(core, kOut), ub(0), 8));
                  })
        .summary();
  };
  EXPECT_EQ(add(true), "");
  EXPECT_EQ(add(false), spoilt(8, 8, 9, "dst"));
}

TEST(Undefined, BytesPastTheEndOfAnInputAreUndefined) {
  const auto tail = [](int elements) {
    Launch launch(elements, [=](Core& core) {
      core.issue(copy(1, ub(0), gm(core, kIn), 8));
      core.issue(store_exactly(9, gm(core, kOut), ub(0), 4 * elements));
    });
    launch.tensors[kIn].bytes = 20;
    return launch.summary();
  };
  EXPECT_EQ(tail(5), "");
  EXPECT_EQ(tail(7), spoilt(2, 7, 1));
}

TEST(Undefined, ScalarsCarryIt) {
  const Launch launch(9, [](Core& core) {
    EXPECT_EQ(core.get_value(at(1, Op::GetValue, {gm(core, kIn)})).undefined, 0);
    core.issue_with(at(2, Op::Duplicate, {ub(0)}, {{vec::kMask, 8}}),
                    core.get_value(at(3, Op::GetValue, {ub(64)})).undefined);
    core.issue(copy(9, gm(core, kOut), ub(0), 8));
    core.issue_with(at(9, Op::SetValue, {gm(core, kOut, 32)}), core.get_value(at(4, Op::GetValue, {ub(4)})).undefined);
    for (int trip = 0; trip < 3; ++trip) {
      core.undefined_use(core.get_value(at(5, Op::GetValue, {gm(core, kWork)})).undefined, "a branch", 6, {});
    }
  });
  EXPECT_EQ(launch.summary(),
            cat("an undefined value reaches a branch; it comes from `dst` @6,5\n", spoilt(9, 9, 3, "dst")));
}

TEST(Undefined, ANativeScalarIsAWarningThatHidesNoError) {
  const Launch launch(8, [](Core& core) {
    core.issue(at(1, Op::Abs, {ub(0), ub(64)}, {{vec::kMask, 8}}));
    core.undefined_use(core.get_value(at(2, Op::GetValue, {ub(0)})).undefined, device::kNativeScalarUse, 2, {});
    core.issue(copy(9, gm(core, kOut), ub(0), 8));
  });
  const std::vector<Diagnostic> found = launch.diagnostics();
  ASSERT_EQ(found.size(), 2);
  EXPECT_EQ(found[0].severity, Severity::Warning);
  EXPECT_EQ(found[1].severity, Severity::Error);
}

TEST(Undefined, UnwrittenOutputIsAWarningWithIndices) {
  const Launch launch(40, [](Core& core) {
    core.issue(copy(1, ub(0), gm(core, kIn), 40));
    core.issue(
        at(2, Op::DataCopyPadOut, {gm(core, kOut), ub(0)}, {{dma::kBursts, 5}, {dma::kLength, 24}, {dma::kDstGap, 8}}));
  });
  EXPECT_EQ(
      launch.summary(),
      "the kernel never writes 10 of the 40 elements of `Y`: [0, 6] to [0, 7], [1, 6] to [1, 7], [2, 6] to [2, 7], "
      "and more up to [4, 7] @0");
  EXPECT_EQ(launch.diagnostics().at(0).severity, Severity::Warning);
}

TEST(Undefined, ABlockInheritsNothingAndThreadsChangeNothing) {
  const Launch launch(100 * 3, [](Core& core) {
    const int block = core.id().block;
    if (block % 10 != 9) core.issue(copy(1, ub(0), gm(core, kIn), 8));
    core.issue(at(2 + block / 50, Op::Abs, {ub(64), ub(0)}, {{vec::kMask, 8}}));
    core.issue(store_exactly(9, gm(core, kOut, block * 12), ub(64), 12));
  });
  EXPECT_EQ(launch.summary(100), cat(spoilt(15, 300, 2), '\n', spoilt(15, 300, 3)));
  for (const int threads : {2, 8}) EXPECT_EQ(launch.diagnostics(100, threads), launch.diagnostics(100));
}

TEST(Undefined, MoreOriginsThanMarksStayUndefined) {
  const Launch launch(8, [](Core& core) {
    for (int line = 10; line < 400; ++line) core.issue(at(line, Op::Abs, {ub(0), ub(32 * line)}, {{vec::kMask, 8}}));
    core.issue(copy(9, gm(core, kOut), ub(0), 8));
  });
  EXPECT_EQ(launch.summary(), "undefined data reaches 8 of the 8 elements of `Y` @9");
}

TEST(Undefined, ALaunchChecksItUnlessToldNotTo) {
  const Launch program(8, [](Core& core) { core.issue(copy(1, gm(core, kOut), ub(0), 8)); });
  EXPECT_EQ(launch(program, 1, program.tensors, {}).diagnostics.at(0).code, Code::Uninitialized);
  EXPECT_TRUE(launch(program, 1, program.tensors, {.check_hazards = false}).diagnostics.empty());
}

// Random programs over the first `kRegion` bytes of each memory, which start as input with some junk in it.

constexpr int kRegion = 2048;
constexpr uint64_t kOffsets = kRegion;  ///< In UB: defined offsets for the gathers.

class RandomProgram {
 public:
  RandomProgram(unsigned seed, CoreKind kind) : random_(seed), kind_(kind) {}

  int below(int limit) { return static_cast<int>(random_() % limit); }

  /// A legal instruction of this opcode that stays inside the regions, if one turns up.
  std::optional<Instruction> draw(const Core& core, Op op) {
    std::vector<device::Violation> violations;
    device::Footprint spans;
    for (int attempt = 0; attempt < 200; ++attempt, violations.clear()) {
      const Instruction instruction = draw_any(core, spec_of(op));
      device::validate(instruction, kind_, violations);
      if (!violations.empty()) continue;
      device::footprint(instruction, spans);
      const auto inside = [&](const device::Span& span) {
        const Mem mem = instruction.operands[span.operand].mem;
        const uint64_t capacity = default_chip().capacity_bytes[static_cast<int>(mem)];
        if (mem != Mem::GM && span.end() > capacity) return false;
        return span.end() % (uint64_t{1} << 32) <= kRegion || (device::is_indirect(op) && span.operand == 2);
      };
      if (!spans.empty() && std::all_of(spans.begin(), spans.end(), inside)) return instruction;
    }
    return std::nullopt;
  }

 private:
  template <typename Enum>
  Enum pick(EnumSet<Enum> options) {
    auto chosen = options.begin();
    for (int skip = below(options.size()); skip > 0; --skip) ++chosen;
    return *chosen;
  }

  Instruction draw_any(const Core& core, const OpSpec& spec) {
    Instruction instruction = make_instruction(spec.op);
    const DType dtype = pick(spec.dtypes);
    for (int i = 0; i < std::ssize(spec.operands); ++i) {
      Operand& operand = instruction.operands[i];
      operand = {pick(spec.operands[i].mems), spec.operands[i].dtypes.empty() ? dtype : pick(spec.operands[i].dtypes)};
      operand.address = below(kRegion) & -operand_alignment(spec.op, i, operand.mem, operand.dtype);
      if (operand.mem == Mem::GM) operand.address += core.tensor_addresses()[kOut];
    }
    for (int i = 0; i < kMaxFields; ++i) {
      const FieldSpec& field = spec.fields[i];
      const bool small = field.name.ends_with("repeat") || field.name.ends_with("block") || below(2) == 0;
      if (field.kind == FieldKind::Choice || field.max == 1) {
        instruction.fields[i] = below(static_cast<int>(field.max) + 1);
      } else if (field.kind == FieldKind::Scalar || field.name.starts_with("mask")) {
        instruction.fields[i] = below(4) == 0 ? static_cast<int64_t>(random_() >> 1) : below(2) == 0 ? 128 : below(65);
      } else if (field.kind == FieldKind::Integer && below(3) != 0) {
        instruction.fields[i] = below(small ? 4 : 33);
      }
    }
    if (device::is_indirect(spec.op)) {
      instruction.operands[1].address %= kRegion / 2;
      instruction.operands[2].address = kOffsets;
    }
    return instruction;
  }

  std::mt19937_64 random_;
  CoreKind kind_;
};

/// Runs `op` among other instructions, and gives every byte that they could have written.
std::vector<Core::Scalar> run_random(Op op, CoreKind kind, unsigned seed, unsigned junk_seed, bool& ran) {
  std::vector<Core::Scalar> bytes;
  const bool cube = kind == CoreKind::Cube;
  const auto body = [&](Core& core) {
    RandomProgram program(seed, kind);
    const Operand local{cube ? Mem::L1 : Mem::UB, U8};
    const Operand shared = gm(core, kOut, 0, U8);
    core.issue(copy(1, local, gm(core, kIn, 0, U8), kRegion));
    for (int i = 0; i < 3; ++i) {
      const uint64_t address = program.below(kRegion / 32) * 32;
      core.issue(copy(2, {local.mem, U8, address}, gm(core, kWork, address, U8), 32));
    }
    core.issue(copy(3, shared, local, kRegion));
    const Operand a{Mem::L0A, F16}, b{Mem::L0B, F16}, c{Mem::L0C, F32};
    if (cube) {
      for (const Operand& side : {a, b}) core.issue(at(4, Op::LoadData, {side, {Mem::L1, F16}}, {{load::kRepeat, 4}}));
      core.issue(at(5, Op::Mmad, {c, a, b}, {{mmad::kM, 32}, {mmad::kN, 16}, {mmad::kK, 16}, {mmad::kInit, 1}}));
    } else {
      for (int i = 0; i < 3; ++i) {  // Junk in part of a block, and of an element.
        const uint64_t junk = core.get_value(at(6, Op::GetValue, {gm(core, kWork, i, U8)})).undefined;
        const auto bits = static_cast<int64_t>(core.get_value(at(6, Op::GetValue, {gm(core, kWork, i, U8)})).bits);
        core.issue_with(at(6, Op::SetValue, {ub(program.below(kRegion), U8)}, {{scalar::kValue, bits}}), junk);
      }
      core.issue(at(7, Op::CreateVecIndex, {ub(kOffsets, I32)}, {{vec::kMask, 1024}}));
      core.issue(at(7, Op::Mins, {ub(kOffsets, I32), ub(kOffsets, I32)}, {{vec::kMask, 1024}, {vec::kScalar, 28}}));
      core.issue(at(7, Op::Muls, {ub(kOffsets, I32), ub(kOffsets, I32)}, {{vec::kMask, 1024}, {vec::kScalar, 32}}));
    }

    const int first = static_cast<int>(cube ? Op::DataCopy : Op::Add);
    const int end = static_cast<int>(cube ? Op::GetValue : Op::Nd2Nz);
    for (int step = 0; step < 5; ++step) {
      const Op next = step == 1 || step == 2 ? op : static_cast<Op>(first + program.below(end - first));
      if (const std::optional<Instruction> instruction = program.draw(core, next)) {
        core.issue(*instruction);
        ran = ran || next == op;
      }
    }

    core.issue(copy(8, gm(core, kOut, kRegion, U8), local, kRegion));
    if (cube) {
      core.issue(at(8, Op::Mmad, {{Mem::L0C, F32, kRegion}, a, b},
                    {{mmad::kM, 32}, {mmad::kN, 16}, {mmad::kK, 32}, {mmad::kInit, 1}}));
      core.issue(at(8, Op::Fixpipe, {gm(core, kOut, 2 * kRegion), c},
                    {{fixpipe::kRows, 64}, {fixpipe::kColumns, 16}, {fixpipe::kDstStride, 16}}));
    }
    for (int i = 0; i < (cube ? 4 : 2) * kRegion; ++i)
      bytes.push_back(core.get_value(at(9, Op::GetValue, {gm(core, kOut, i, U8)})));
  };
  Launch launch(kBytes / 4, body, {.cube = cube, .vectors = cube ? 0 : 1});
  std::mt19937 input(seed), junk(junk_seed);
  for (int i = 0; i < kRegion; ++i) {  // Without this bit, every float is finite and small, and no NaN hides a change.
    launch.memory[kIn][i] = static_cast<std::byte>(input() & (i % 2 == 0 ? 0xff : 0xbf));
    launch.memory[kWork][i] = static_cast<std::byte>(junk());
  }
  launch.diagnostics();
  return bytes;
}

TEST(Undefined, BytesCalledDefinedNeverDependOnJunk) {
  int64_t defined = 0, undefined = 0, changed = 0;
  for (const OpSpec& spec : all_ops()) {
    if (spec.form == Form::Control) continue;
    const CoreKind kind = spec.op >= Op::Nd2Nz ? CoreKind::Cube : CoreKind::Vector;
    bool ran = false;
    for (unsigned trial = 0; trial < 12; ++trial) {
      const unsigned seed = static_cast<unsigned>(spec.op) * 1000 + trial;
      const auto one = run_random(spec.op, kind, seed, 1, ran);
      const auto other = run_random(spec.op, kind, seed, 2, ran);
      ASSERT_EQ(one.size(), other.size());
      for (size_t i = 0; i < one.size(); ++i) {
        ++(one[i].undefined == 0 ? defined : undefined);
        changed += one[i].bits != other[i].bits ? 1 : 0;
        if (one[i].undefined == 0 && (other[i].undefined != 0 || one[i].bits != other[i].bits)) {
          FAIL() << spec.name << ", seed " << seed << ", byte " << i;
        }
      }
    }
    EXPECT_TRUE(ran) << spec.name;
  }
  // Calling everything undefined would pass the loop above.
  EXPECT_GT(defined, 3 * undefined);
  EXPECT_GT(changed, undefined * 3 / 4);
}

}  // namespace
}  // namespace jumar
