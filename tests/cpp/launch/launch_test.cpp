#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <numeric>

#include "launch/scripted.h"
#include "support/text.h"

namespace jumar::scripted {
namespace {

using enum Pipe;

void increment_row(Script& s) {
  const int row = 64 * s.block;
  s.copy(ub(0), s.x + row);
  s.barrier();
  s.adds(ub(0), ub(0), 1);
  s.barrier();
  s.copy(s.y + row, ub(0));
}

bool is_incremented(const Outcome& outcome) {
  return std::equal(outcome.x.begin(), outcome.x.end(), outcome.y.begin(), [](float x, float y) { return y == x + 1; });
}

void spin(Script& s) {
  while (true) s.core.count_steps(1, 7);
}

TEST(Launch, RunsMoreBlocksThanTheChipHolds) {
  for (const bool checked : {false, true}) {
    for (const int threads : {1, 3}) {
      const Outcome outcome = run({kOneVector, 128, increment_row}, {.check_hazards = checked, .threads = threads});
      EXPECT_TRUE(outcome.completed && is_incremented(outcome));
      EXPECT_EQ(outcome.text(), "");
    }
  }
}

TEST(Launch, KeepsWhatARepeatedInstructionLeavesInARegister) {
  const auto sum_row = [](Script& s) {
    s.copy(ub(0), s.x + 64 * s.block);
    s.barrier();
    s.sum(sum_register(), ub(0));
    s.barrier();
    s.fill(ub(0), s.get(sum_register()));
    s.barrier();
    s.copy(s.y + 64 * s.block, ub(0));
  };
  const Outcome outcome = run({kOneVector, 128, sum_row}, {.threads = 1});
  EXPECT_EQ(outcome.text(), "");
  for (int row = 0; row < kTensorElements; row += 64) {
    ASSERT_EQ(outcome.y[row], std::reduce(outcome.x.begin() + row, outcome.x.begin() + row + 64)) << row;
  }
}

TEST(Launch, RefusesAGridThatTheChipCannotTake) {
  EXPECT_EQ(run({kOneVector, kMaxBlocks + 1, increment_row}).codes(), "bad-argument");
  EXPECT_TRUE(run({kOneVector, 0, spin}).completed);
}

TEST(Launch, PrintsInBlockAndCoreOrder) {
  const Kernel kernel(kMixed, 2, [](Script& s) {
    if (s.cube) s.cross_wait(0);
    s.core.print(cat(s.block, s.cube ? "c" : cat('v', s.vid), ' '));
    if (!s.cube) s.cross_set(MTE3, 0);
    s.sync_all();
  });
  EXPECT_EQ(run(kernel, {.threads = 2}).output, "0c 0v0 0v1 1c 1v0 1v1 ");
}

TEST(Launch, CommitsAtomicsInBlockOrder) {
  // 2^24 + 1 rounds back to 2^24, so the sum is 2^24 only if block 0 comes first, and early blocks are the slow ones.
  const Kernel kernel(kOneVector, 40, [](Script& s) {
    for (int i = 0; i < (s.block == 0 ? 2000 : 1); ++i) s.barrier();
    s.fill(ub(0), s.block == 0 ? 0x1p24F : 1);
    s.barrier();
    s.atomic(AtomicMode::Add);
    s.copy(s.y, ub(0));
  });
  const Outcome outcome = run(kernel, {.threads = 8});
  EXPECT_EQ(outcome.y[0], 0x1p24F);
  EXPECT_EQ(outcome.text(), "");
}

TEST(Launch, RestoresGmBeforeRunningAgainOnOneThread) {
  const Kernel kernel(kOneVector, 8, [](Script& s) {
    s.y = s.x;
    increment_row(s);
    s.sync_all(true);
  });
  EXPECT_EQ(run(kernel, {.threads = 4}).x[70], Tensors().x[70] + 1);
}

TEST(Launch, GivesAlignedAddressesThatAliasAsTheHostsDo) {
  std::vector<uint64_t> addresses;
  const Kernel kernel(kOneVector, 1, [&](Script& s) {
    addresses.assign(s.core.tensor_addresses().begin(), s.core.tensor_addresses().end());
    s.fill(ub(0), 1);
    s.barrier();
    s.copy(s.y, ub(0));
    s.copy(ub(256), s.x + 100);
  });
  Outcome outcome;
  std::vector<LaunchTensor> tensors = outcome.views();
  tensors[1].data = tensors[0].data + 400;
  tensors[1].bytes -= 400;
  outcome.diagnostics = launch(kernel, 1, tensors, {}).diagnostics;
  EXPECT_EQ(outcome.codes(), "race");
  EXPECT_EQ(addresses[1] - addresses[0], 400);
  EXPECT_EQ((addresses[0] | addresses[2]) % 512, 0);
}

TEST(Launch, HoldsBackAPipeWhoseWaitComesBeforeItsSet) {
  const Outcome outcome = run({kOneVector, 1, [](Script& s) {
                                 s.wait(MTE2, MTE3);
                                 s.copy(s.y, ub(0));
                                 s.atomic(AtomicMode::Max);  // The held copy keeps the mode in which it was issued.
                                 s.copy(ub(0), s.x);
                                 s.set(MTE2, MTE3);
                               }});
  EXPECT_EQ(outcome.text(), "");
  EXPECT_EQ(outcome.y[63], outcome.x[63]);
}

TEST(Launch, StopsAnEndlessKernelOnceAndUnwindsIt) {
  std::atomic<int> alive = 0;
  struct Guard {
    Script& s;
    std::atomic<int>& alive;
    ~Guard() {
      s.barrier();
      --alive;
    }
  };
  const Kernel kernel(kTwoVectors, 1000, [&](Script& s) {
    if (s.block < 3) return;
    ++alive;
    const Guard guard{s, alive};
    spin(s);
  });
  for (const int threads : {1, 4}) {
    const Outcome outcome = run(kernel, {.threads = threads, .max_steps = 5000});
    ASSERT_EQ(outcome.codes(), "step-limit");
    EXPECT_EQ(outcome.diagnostics[0].message, "vector core 0 of block 3 has not finished after 5,000 steps");
    EXPECT_FALSE(outcome.completed);
    EXPECT_EQ(alive, 0);
  }
}

TEST(Launch, AllowsExactlyTheStepLimit) {
  for (const int steps : {5, 2000}) {
    const Kernel kernel(kOneVector, 1, [&](Script& s) {
      for (int i = 0; i < steps; ++i) s.barrier();
    });
    EXPECT_TRUE(run(kernel, {.max_steps = steps}).completed);
    EXPECT_FALSE(run(kernel, {.max_steps = steps - 1}).completed);
  }
}

TEST(Launch, CanBeInterrupted) {
  for (const int threads : {1, 4}) {
    const Outcome outcome =
        run({kOneVector, 9, spin}, {.threads = threads, .max_steps = INT64_MAX, .interrupted = [] { return true; }});
    EXPECT_TRUE(outcome.interrupted && !outcome.completed);
  }
}

TEST(Launch, ReportsTheProgramsOwnErrorsAndPassesOnOthers) {
  const Outcome outcome = run({kOneVector, 50,
                               [](Script& s) {
                                 if (s.block >= 20) fail(Code::InvalidKernel, {}, cat("block ", s.block));
                               }},
                              {.threads = 4});
  EXPECT_EQ(outcome.text(), "error[invalid-kernel]: block 20\n");
  EXPECT_THROW(run({kOneVector, 50, [](Script&) { throw std::range_error("ours"); }}, {.threads = 4}),
               std::range_error);
}

TEST(Launch, WorksInAForkedChild) {
  if (kUnderTsan) GTEST_SKIP() << "TSan ends a process that starts threads after a fork";
  const Kernel kernel(kOneVector, 128, increment_row);
  run(kernel, {.threads = 4});
  const pid_t child = fork();
  if (child == 0) _exit(is_incremented(run(kernel, {.threads = 4})) ? 0 : 1);
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

TEST(Bounds, ClipsAStoreThatRunsPastItsTensor) {
  const Kernel kernel(kOneVector, 1, [](Script& s) {
    s.fill(ub(0), 5);
    s.barrier();
    s.copy(s.y + (kTensorElements - 40), ub(0), 64, 9);
  });
  const Outcome outcome = run(kernel);
  EXPECT_EQ(outcome.text(),
            "error[out-of-bounds]: a write runs 96 bytes past the end of `Y`\n"
            " --> kernel.py:9: MTE3 writes bytes [32608, 32864) of `Y` when i = 0\n"
            "note: `Y` holds 32,768 bytes (8,192 float32 elements); first seen on the vector core\n"
            "help: shorten the access where the last tile is partial, or make the buffer larger\n");
  EXPECT_TRUE(outcome.completed);
  EXPECT_EQ(outcome.y.back(), 5);
  EXPECT_EQ(run(kernel, {.check_hazards = false}).codes(), "out-of-bounds");
}

TEST(Bounds, ProtectsTheHostFromAnyAddress) {
  for (const int64_t offset :
       {int64_t{-8}, int64_t{49144}, int64_t{1} << 20, int64_t{1} << 38, int64_t{1} << 61, -(int64_t{1} << 50)}) {
    for (const bool known_buffer : {false, true}) {
      const auto codes = [&](auto access) {
        return run({kOneVector, 1,
                    [&](Script& s) {
                      Buffer local = ub(0) + offset, global = s.y + offset;
                      if (!known_buffer)
                        local.buffer_begin = local.buffer_end = global.buffer_begin = global.buffer_end = 0;
                      access(s, local, global);
                    }})
            .codes();
      };
      EXPECT_EQ(codes([](Script& s, Buffer local, Buffer) { s.adds(local, local, 1); }), "out-of-bounds") << offset;
      // Far enough from one tensor, an address with no buffer lands in the next.
      if (!known_buffer && offset == int64_t{1} << 38) continue;
      EXPECT_EQ(codes([](Script& s, Buffer, Buffer global) { s.copy_rows(global, ub(0), 8, 3, 1 << 20); }),
                "out-of-bounds")
          << offset;
      EXPECT_EQ(codes([](Script& s, Buffer, Buffer global) { s.get(global); }), "out-of-bounds") << offset;
    }
  }
}

TEST(Bounds, ChecksTheSourceOfAGather) {
  const Outcome outcome = run({kOneVector, 1, [](Script& s) {
                                 Buffer offsets = ub(512);
                                 s.fill(offsets, 0x1p-125F);  // The bits of 16 MiB.
                                 s.barrier();
                                 offsets.dtype = DType::U32;
                                 s.issue(Op::Gather, {ub(0), ub(256), offsets}, {{vec::kMask, 64}});
                               }});
  EXPECT_EQ(outcome.codes(), "out-of-bounds");
}

TEST(Bounds, AllowsReadsOfPaddingOnly) {
  const auto read = [](int count) {
    Outcome outcome;
    std::vector<LaunchTensor> tensors = outcome.views();
    tensors[0].bytes = 20;
    const Kernel kernel(kOneVector, 1, [&](Script& s) {
      s.copy(ub(0, 5), buffer(Mem::GM, s.x.address, 5), count);
      s.barrier();
      s.copy(s.y, ub(0), 8);
    });
    outcome.diagnostics = launch(kernel, 1, tensors, {}).diagnostics;
    EXPECT_EQ(outcome.y[4], outcome.x[4]);
    EXPECT_EQ(outcome.y[5], 0);
    return outcome.codes();
  };
  EXPECT_EQ(read(8), "uninitialized");  // Reading the padding is allowed, but this kernel also stores it.
  EXPECT_EQ(read(16), "out-of-bounds");
}

TEST(Violations, AreFoundWhenOneFieldOfARepeatedInstructionChanges) {
  const Kernel kernel(kOneVector, 1, [](Script& s) {
    for (const int repeat : {1, 1, 256}) {
      s.fill_lanes(ub(0, 16384), 1, 1, repeat);
      s.barrier();
    }
  });
  EXPECT_EQ(run(kernel).codes(), "field-range");
}

TEST(Violations, AreReportedOnceAndRunWhereTheyCan) {
  const Kernel kernel(kTwoVectors, 30, [](Script& s) {
    s.copy(ub(0, 72), s.x, 72);
    s.barrier();
    s.adds(ub(512), ub(0, 72) + 1, 0);
    s.barrier();
    s.copy(s.y + 64 * (2 * s.block + s.vid), ub(512));
  });
  const Outcome outcome = run(kernel);
  EXPECT_EQ(outcome.codes(), "misaligned");
  EXPECT_EQ(outcome.y[0], outcome.x[1]);
  EXPECT_EQ(run(kernel, {.check_hazards = false}).codes(), "");
  EXPECT_EQ(run({kCube, 1, [](Script& s) { s.copy(buffer(Mem::L0C, 0, 64), s.x); }}).codes(), "illegal-path");
}

}  // namespace
}  // namespace jumar::scripted
