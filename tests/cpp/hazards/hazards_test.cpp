#include <gtest/gtest.h>

#include "launch/scripted.h"

namespace jumar::scripted {
namespace {

using enum Pipe;

std::string codes(device::BlockShape shape, int blocks, const std::function<void(Script&)>& body) {
  return run({shape, blocks, body}, {.max_steps = 100'000}).codes();
}
std::string codes(const std::function<void(Script&)>& body) { return codes(kOneVector, 1, body); }

void store(Script& s, Buffer dst, float value, At at = {}) {
  s.barrier();
  s.fill(ub(0), value);
  s.barrier();
  s.copy(dst, ub(0), 64, at);
}

void refill_too_early(Script& s) {
  for (s.trip = 0; s.trip < 50; ++s.trip) {
    s.copy(ub(0), s.x, 64, 14);
    s.order(MTE2, V);
    s.adds(ub(256), ub(0), 1, 40, 17);
    s.barrier(V);
    s.barrier(MTE2);
  }
}

TEST(Race, IsReportedOnceWithBothLinesAndTheFix) {
  EXPECT_EQ(run({kTwoVectors, 30, refill_too_early}).text(),
            "error[race]: MTE2 writes a buffer in UB while V may still be reading it\n"
            "  --> kernel.py:14: MTE2 writes UB bytes [0, 160) when i = 1\n"
            "  --> kernel.py:17: V reads the same bytes when i = 0\n"
            "note: between the two, nothing makes MTE2 wait for V\n"
            "help: add `T.set_flag(\"v\", \"mte2\", id)` after line 17\n"
            "      and `T.wait_flag(\"v\", \"mte2\", id)` before line 14;\n"
            "      the wait comes first in the loop, so also set the flag once before it and wait once after it\n");
}

TEST(Race, SpellsTheFixInTheProgramsLanguage) {
  Kernel kernel(kOneVector, 1, refill_too_early);
  kernel.spelled_as = device::Language::AscendC;
  EXPECT_TRUE(run(kernel).diagnostics.at(0).help.starts_with("add `SetFlag<HardEvent::V_MTE2>(id)` after line 17"));
  kernel.spelled_as = device::Language::TileLangNpuir;
  EXPECT_TRUE(
      run(kernel).diagnostics.at(0).help.starts_with("add `T.set_flag(\"PIPE_MTE2\", id)` under `T.rs(\"PIPE_V\")`"));
  EXPECT_EQ(run(kernel, {.check_hazards = false}).codes(), "");
}

TEST(Race, TellsARegisterFromTheSameAddressInUb) {
  const auto after_a_sum = [](void (*next)(Script&)) {
    return codes([&](Script& s) {
      s.fill(ub(1024), 1);
      s.barrier();
      s.sum(sum_register(), ub(1024));
      next(s);
    });
  };
  EXPECT_EQ(after_a_sum([](Script& s) { s.copy(ub(0), s.x); }), "");
  EXPECT_EQ(after_a_sum([](Script& s) { s.get(sum_register()); }), "race");
}

TEST(Race, NeedsAMmadBarrierOnlyBetweenSmallOnes) {
  const auto twice = [](int first_m, int second_m) {
    return codes(kCube, 1, [&](Script& s) {
      for (const int m : {first_m, second_m}) {
        s.mmad(buffer(Mem::L0C, 0, 4096), buffer(Mem::L0A, 0, 4096), buffer(Mem::L0B, 0, 4096), true, m, 16);
      }
    });
  };
  EXPECT_EQ(twice(144, 144), "race");
  EXPECT_EQ(twice(160, 160) + twice(160, 16) + twice(16, 160), "");
}

TEST(Race, JudgesUnorderedStoresByTheirBytes) {
  EXPECT_EQ(codes(kTwoVectors, 1, [](Script& s) { store(s, s.y, 1 + s.vid); }), "race");
  EXPECT_EQ(codes(kTwoVectors, 1, [](Script& s) { store(s, s.y, 1); }), "");
  EXPECT_EQ(codes(kTwoVectors, 1, [](Script& s) { store(s, s.y, 1, 1 + s.vid); }), "race?");
  EXPECT_EQ(codes(kOneVector, 100, [](Script& s) { store(s, s.y + 60 * s.block, 1); }), "race?");
  EXPECT_EQ(codes(kOneVector, 100, [](Script& s) { store(s, s.y + 63 * s.block, s.block == 99 ? 2 : 1); }), "race");
}

TEST(Race, LetsTwinVectorCoresReadBackButNotUpdateInPlace) {
  EXPECT_EQ(codes(kTwoVectors, 2,
                  [](Script& s) {
                    store(s, s.w + 64 * s.block, 1);
                    s.barrier();
                    s.copy(ub(256), s.w + 64 * s.block);
                  }),
            "");
  EXPECT_EQ(codes(kTwoVectors, 1,
                  [](Script& s) {
                    s.copy(ub(256), s.w);
                    store(s, s.w, 1);
                  }),
            "race");
}

TEST(Race, LetsTwinVectorCoresOverwriteUnlessAnotherCoreMayLook) {
  const auto overwrite = [](int last_of_second_core, bool signals) {
    return codes(kMixed, 1, [&](Script& s) {
      for (s.trip = 0; s.trip < 3 && !s.cube; ++s.trip) {
        store(s, s.y, s.trip == 2 && s.vid == 1 ? last_of_second_core : s.trip);
        if (signals && s.trip == 0) s.cross_set(MTE3, 0);
      }
      if (signals && s.cube) s.cross_wait(0);
    });
  };
  EXPECT_EQ(overwrite(2, false), "");
  EXPECT_EQ(overwrite(1, false), "race");
  EXPECT_EQ(overwrite(2, true), "race");
}

TEST(Race, IsFoundBetweenBlocksOfDifferentRounds) {
  EXPECT_EQ(codes(kOneVector, 200,
                  [](Script& s) {
                    if (s.block == 1) s.copy(ub(0), s.y);
                    if (s.block == 199) store(s, s.y + 63, 1);
                  }),
            "race");
}

TEST(Race, ExemptsOnlyPairsOfAtomics) {
  const auto first_atomic_from = [](int block) {
    return codes(kOneVector, 4, [&](Script& s) {
      s.atomic(s.block >= block ? AtomicMode::Add : AtomicMode::None);
      store(s, s.y, 0);
    });
  };
  EXPECT_EQ(first_atomic_from(0), "");
  EXPECT_EQ(first_atomic_from(1), "race");
}

TEST(Deadlock, NamesTheWaitThatWasNeverPrimedAndNothingElse) {
  const Outcome outcome = run({kMixed, 3, [](Script& s) {
                                 if (s.cube) return s.cross_wait(0);
                                 for (s.trip = 0; s.trip < 3; ++s.trip) {
                                   s.wait(MTE3, MTE2, 1, 1);
                                   s.copy(ub(0), s.x);
                                   s.order(MTE2, MTE3, 3);
                                   s.copy(s.y, ub(0));
                                   s.set(MTE3, MTE2, 1, 5);
                                   s.fill(ub(0), 0);
                                 }
                                 s.cross_set(MTE3, 0);
                               }});
  EXPECT_EQ(outcome.text(),
            "error[deadlock]: MTE2 waits forever for the MTE3 -> MTE2 flag 1\n"
            " --> kernel.py:1: MTE2 of vector core 0 of block 0 stops here when i = 0\n"
            " --> kernel.py:5: the next set is here when i = 0\n"
            " --> kernel.py:3: but MTE3 is itself waiting here when i = 0\n"
            "note: that set comes after work that needs this wait to pass first\n"
            "help: if the flag says that a buffer is free, prime it with `T.set_flag(\"mte3\", \"mte2\", 1)` before "
            "its first use\n");
  EXPECT_FALSE(outcome.completed);
}

TEST(Deadlock, NamesTheVectorCoreThatDidNotSet) {
  const Outcome outcome = run({kMixed, 1,
                               [](Script& s) {
                                 if (s.cube) return s.cross_wait(4);
                                 if (s.vid == 0) s.cross_set(MTE3, 4);
                               }},
                              {.check_hazards = false});
  ASSERT_EQ(outcome.codes(), "deadlock");
  EXPECT_EQ(outcome.diagnostics[0].message, "the cube core waits forever for cross-core flag 4");
  EXPECT_EQ(outcome.diagnostics[0].notes.back(),
            "it needs a set from vector core 1, which has ended and has never set it");
}

TEST(Deadlock, IsABarrierOfMoreBlocksThanFit) {
  const auto barrier = [](Script& s) { s.sync_all(); };
  EXPECT_EQ(codes(kMixed, 24, barrier) + codes(kOneVector, 48, barrier), "");
  EXPECT_EQ(run({kMixed, 25, barrier}).diagnostics.at(0).help,
            "launch at most 24 blocks, and loop over the work inside each");
  const Outcome skipped = run({kOneVector, 4, [](Script& s) {
                                 if (s.block != 2) s.sync_all();
                               }});
  EXPECT_EQ(skipped.diagnostics.at(0).notes.at(0), "it needs block 2, which has ended");
}

TEST(Deadlock, EndsAnEndlessLoopBehindAHeldPipe) {
  EXPECT_EQ(codes([](Script& s) {
              s.wait(MTE2, V);
              while (true) s.fill(ub(0), 0);
            }),
            "deadlock");
}

TEST(FlagLeak, CoversEachMisuseOnce) {
  EXPECT_EQ(codes([](Script& s) { s.set(V, MTE2); }), "flag-leak");
  EXPECT_EQ(codes([](Script& s) {
              for (int i = 0; i < 3; ++i) s.set(V, MTE2);
              s.wait(V, MTE2);
            }),
            "flag-leak");
  EXPECT_EQ(codes([](Script& s) {
              s.set(V, MTE2, 8);
              s.wait(V, MTE2, 8);
            }),
            "flag-leak");
  EXPECT_EQ(codes([](Script& s) { s.order(M, FIX); }), "flag-leak");
  EXPECT_EQ(codes(kCube, 1, [](Script& s) { s.order(S, MTE1); }), "flag-leak");
  EXPECT_EQ(codes(kCube, 1, [](Script& s) { s.order(S, MTE2); }), "");
  EXPECT_EQ(codes(kCube, 1, [](Script& s) { s.wait(V, MTE2); }), "");
  EXPECT_EQ(codes(kMixed, 1, [](Script& s) { s.cube ? s.cross_set(S, 0) : s.cross_wait(0); }), "flag-leak");
}

TEST(FlagLeak, CountsCrossCoreSets) {
  const auto bank = [](int sets, int waits) {
    return codes(kMixed, 2, [&](Script& s) {
      for (int i = 0; i < (s.cube ? waits : sets); ++i) s.cube ? s.cross_wait(0) : s.cross_set(MTE3, 0);
    });
  };
  EXPECT_EQ(bank(15, 15), "");
  EXPECT_EQ(bank(16, 16), "flag-leak");
  EXPECT_EQ(bank(2, 1), "flag-leak?");
}

TEST(ScalarCache, LosesWritesOfTwoCoresToOneLine) {
  const Outcome outcome = run({kOneVector, 4, [](Script& s) { s.put(s.y + s.block, 1 + s.block); }});
  EXPECT_EQ(outcome.codes(), "stale-cache");
  EXPECT_EQ(outcome.y[0] + outcome.y[3], 5);
  EXPECT_EQ(codes(kOneVector, 4, [](Script& s) { s.put(s.y + 16 * s.block, 1); }), "");
  EXPECT_EQ(codes(kTwoVectors, 1, [](Script& s) { s.put(s.y + s.vid, 1); }), "stale-cache");
  EXPECT_EQ(codes(kTwoVectors, 1,
                  [](Script& s) {
                    for (int i = 0; i < 20; ++i) s.put(s.y + i, i);
                  }),
            "");
}

TEST(ScalarCache, NeedsCleaningBetweenScalarAndDmaAccesses) {
  const auto expect_cleaning_needed = [](auto first, auto second) {
    for (const bool cleaned : {false, true}) {
      EXPECT_EQ(codes([&](Script& s) {
                  first(s);
                  s.barrier();
                  if (cleaned) s.clean();
                  second(s);
                }),
                cleaned ? "" : "stale-cache");
    }
  };
  const auto scalar_store = [](Script& s) { s.put(s.y + 1, 1); };
  expect_cleaning_needed(scalar_store, [](Script& s) { s.copy(ub(0), s.y); });
  expect_cleaning_needed(scalar_store, [](Script& s) { store(s, s.y + 8, 2); });
  expect_cleaning_needed(
      [](Script& s) {
        s.get(s.y);
        store(s, s.y + 8, 2);
      },
      [](Script& s) { EXPECT_EQ(s.get(s.y + 9), 2); });
}

/// Each block waits for the one that `follows` names, and adds one to its row.
Kernel relay(int blocks, int follows, bool cleans = true) {
  return {kOneVector, blocks, [=](Script& s) {
            const int source = s.block + follows;
            s.fill(ub(0), 0);
            s.barrier();
            if (source >= 0 && source < blocks) {
              while (s.get(s.w + 16 * source) == 0) {
                if (cleans) s.clean();
              }
              s.copy(ub(0), s.y + 64 * source);
              s.barrier();
            }
            s.adds(ub(0), ub(0), 1);
            s.barrier();
            s.copy(s.y + 64 * s.block, ub(0));
            s.barrier();
            s.put(s.w + 16 * s.block, 1);
            s.clean();
          }};
}

TEST(Polling, OrdersBlocksWhicheverRunsFirst) {
  const Outcome forwards = run(relay(60, -1), {.threads = 4}), backwards = run(relay(6, 1), {.threads = 4});
  EXPECT_EQ(forwards.text() + backwards.text(), "");
  EXPECT_EQ(forwards.y[64 * 59], 60);
  EXPECT_EQ(backwards.y[0], 6);
  EXPECT_EQ(run(relay(2, 1, false)).codes(), "stale-cache");
}

TEST(Polling, WorksThroughUb) {
  EXPECT_EQ(codes(kTwoVectors, 2,
                  [](Script& s) {
                    const int self = 2 * s.block + s.vid;
                    store(s, s.y + 64 * self, 1 + self);
                    s.barrier();
                    s.copy(s.w + 8 * self, ub(0), 8);
                    for (int arrived = 0; arrived < 4;) {
                      s.barrier();
                      s.copy(ub(256), s.w, 32);
                      s.barrier();
                      for (arrived = 0; arrived < 4 && s.get(ub(256) + 8 * arrived) != 0;) ++arrived;
                    }
                    s.copy(ub(512), s.y + 64 * (3 - self));
                  }),
            "");
}

TEST(Polling, IsNotASingleRacyReadNorALongLoop) {
  EXPECT_EQ(codes(kOneVector, 2, [](Script& s) { s.block == 0 ? store(s, s.y, 1) : static_cast<void>(s.get(s.y)); }),
            "race");
  EXPECT_EQ(codes(kTwoVectors, 2,
                  [](Script& s) {
                    for (int i = 0; i < 3000; ++i) s.get(s.x);
                  }),
            "");
}

TEST(Polling, ForAValueThatNeverComesHitsTheStepLimit) {
  EXPECT_EQ(codes(kTwoVectors, 3,
                  [](Script& s) {
                    while (s.get(s.w) == 0) s.clean();
                  }),
            "step-limit");
}

}  // namespace
}  // namespace jumar::scripted
