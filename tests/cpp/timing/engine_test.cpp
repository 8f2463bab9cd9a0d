/// When instructions run. The expectations hold whatever the constants are.
#include "hazards/correct_kernels.h"
#include "timing/replay.h"
#include "timing/timed.h"

namespace jumar::scripted {
namespace {

using enum Pipe;
using timing::SiteTime;
using Engine = Timed;

void load(Script& s) { s.copy(tile(0), large(s.x), 32 * kKiB); }
void compute(Script& s, int times = 8) {
  for (int i = 0; i < times; ++i) s.adds(tile(0x10000), tile(0x20000), 1, 32 * kKiB);
}

TEST_F(Engine, PipesOverlapUnlessOrdered) {
  const double loading = cycles(load), computing = cycles([](Script& s) { compute(s); });
  const auto both = [&](const Body& between) {
    return cycles([&](Script& s) {
      load(s);
      between(s);
      compute(s);
    });
  };
  const double slack = 10 * k.issue + k.flag + k.full_barrier;
  EXPECT_NEAR(both([](Script&) {}), std::max(loading, computing), slack);
  EXPECT_NEAR(both([](Script& s) { s.barrier(MTE2); }), std::max(loading, computing), slack);
  EXPECT_NEAR(both([](Script& s) { s.order(MTE2, V); }), loading + computing, slack);
  EXPECT_NEAR(both([](Script& s) { s.order(MTE2, S); }), loading + computing, slack);
  EXPECT_NEAR(both([](Script& s) { s.barrier(); }), loading + computing, slack);
}

TEST_F(Engine, EachWaitTakesItsOwnSetThoughTheSetterRunsAhead) {
  const double loading = cycles(load);
  const double both = cycles([](Script& s) {
    s.order(MTE2, V);
    compute(s, 1);
    load(s);
    s.order(MTE2, V);
  });
  EXPECT_NEAR(both, loading, 10 * k.issue + k.flag);
}

TEST_F(Engine, ABarrierExposesLatencyThatOverlapHides) {
  const auto adds = [&](bool barriers) {
    return cycles([&](Script& s) {
      for (int i = 0; i < 100; ++i) {
        compute(s, 1);
        if (barriers) s.barrier(V);
      }
    });
  };
  EXPECT_NEAR(adds(true) - adds(false), 99 * k.vector_latency + 100 * k.barrier, 1e-6);
}

TEST_F(Engine, AFullQueueHoldsUpTheOtherPipes) {
  const Body body = [](Script& s) {
    compute(s, 64);
    for (int i = 0; i < 30; ++i) load(s);
  };
  k.queue_depth = 128;
  const double deep = cycles(body);
  k.queue_depth = 32;
  EXPECT_GT(cycles(body), deep + 0.4 * cycles([](Script& s) { compute(s, 64); }));
}

TEST_F(Engine, DoubleBufferingHidesTheShorterPipe) {
  const auto pipelined = [&](int buffers) {
    return cycles([&](Script& s) {
      for (int i = 0; i < 32; ++i) {
        if (i >= buffers) s.wait(V, MTE2, i % buffers);
        s.copy(tile(i % buffers * 0x8000), large(s.x) + i * 32 * kKiB, 32 * kKiB);
        s.order(MTE2, V);
        compute(s);
        if (i < 32 - buffers) s.set(V, MTE2, i % buffers);
      }
    });
  };
  const double loading = cycles(load), computing = cycles([](Script& s) { compute(s); });
  EXPECT_NEAR(pipelined(1) / (32 * (loading + computing)), 1, 0.05);
  EXPECT_LT(pipelined(2), 33 * std::max(loading, computing) + loading);
}

TEST_F(Engine, ACubeCoreWaitsForBothVectorCores) {
  const Body body = [](Script& s) {
    if (s.cube) return s.cross_wait(0, 1);
    compute(s, s.vid == 0 ? 1 : 8);
    s.cross_set(V, 0);
  };
  const timing::Profile result = profile(body, 1, kMixed);
  const double expected = cycles([](Script& s) { compute(s); }) + k.cross_core_block;
  EXPECT_NEAR(to_cycles(result.total_us), expected, 1e-6);
  EXPECT_NEAR(to_cycles(sum_at(result, 1, &SiteTime::stalled_us)), expected, 1e-6);
}

TEST_F(Engine, SyncAllWaitsForTheSlowestBlock) {
  const Body body = [](Script& s) {
    if (s.block == 3) compute(s);
    s.sync_all(true);
    if (s.block == 1) compute(s);
  };
  EXPECT_NEAR(cycles(body, 8), 2 * cycles([](Script& s) { compute(s); }) + k.cross_core_chip + k.full_barrier,
              4 * k.issue);
}

TEST_F(Engine, UnitFlagsLetFixpipeOverlapItsMmad) {
  const auto product = [&](UnitFlag unit_flag, bool flags) {
    const Body body = [&](Script& s) {
      const Buffer c = buffer(Mem::L0C, 0, 64 * kKiB), a = buffer(Mem::L0A, 0, 64 * kKiB);
      const std::pair<int, int64_t> unit{mmad::kUnitFlag, static_cast<int>(unit_flag)};
      for (int i = 0; i < 8; ++i) {
        for (int k = 0; k < 4; ++k) {
          s.issue(
              Op::Mmad, {c, a, buffer(Mem::L0B, 0, 64 * kKiB)},
              {{mmad::kM, 128}, {mmad::kN, 128}, {mmad::kK, 32}, {unit.first, k == 3 ? unit.second : unit.second & 2}});
        }
        if (flags) s.order(M, FIX);
        s.issue(Op::Fixpipe, {large(s.y), c},
                {{fixpipe::kColumns, 128},
                 {fixpipe::kRows, 128},
                 {fixpipe::kSrcStride, 128},
                 {fixpipe::kDstStride, 128},
                 unit});
        if (flags) s.order(FIX, M);
      }
    };
    return cycles(body, 1, kCube);
  };
  EXPECT_LT(product(UnitFlag::Pass, false), 0.95 * product(UnitFlag::Off, true));
  EXPECT_GT(product(UnitFlag::Pass, false), product(UnitFlag::Off, false) + k.mmad_latency);
}

TEST(Estimate, ChargesAPollOnlyAFewTrips) {
  const auto handing_over = [](bool polls) {
    const Kernel kernel(kOneVector, 2, [=](Script& s) {
      if (s.block == 1) return s.copy(s.w, ub(0), 8), s.barrier(), s.put(s.y, 1), s.clean();
      do {
        s.clean();
        s.copy(ub(0), s.x, 8);
        s.barrier();
      } while (s.get(s.y) == 0 && polls);
    });
    return run(kernel, {.check_hazards = false, .profile = true}).profile->cores[0];
  };
  const timing::CoreTime once = handing_over(false), polling = handing_over(true);
  EXPECT_LT(polling.end_us - polling.begin_us, 5 * (once.end_us - once.begin_us));
}

TEST_F(Engine, BlocksGoToWhicheverCoreFallsFree) {
  const Body even = [](Script& s) { compute(s); };
  const double once = cycles(even);
  EXPECT_NEAR(cycles(even, 48), once, 1e-6);
  EXPECT_NEAR(cycles(even, 49), 2 * once, 1e-6);
  EXPECT_NEAR(cycles(even, 25, kTwoVectors), 2 * once, 1e-6);
  // While block 0 runs, the other 47 cores get through all the rest.
  const Body uneven = [](Script& s) { compute(s, s.block == 0 ? 80 : 8); };
  EXPECT_NEAR(cycles(uneven, 48 * 5), cycles(uneven), 1e-6);
}

TEST_F(Engine, LaunchesAndBlocksCostTimeToStart) {
  k.launch = 2, k.launch_per_core = 0.25, k.mixed_launch = 3, k.block_start = 500;
  const timing::Profile result = profile([](Script&) {}, 49);
  EXPECT_NEAR(to_cycles(result.total_us), to_cycles(2 + 48 * 0.25) + 1000, 1e-6);
  EXPECT_NEAR(result.launch_us, result.total_us, 1e-9);
  EXPECT_NEAR(cycles([](Script&) {}, 4, kMixed), to_cycles(2 + 3 + 12 * 0.25) + 500, 1e-6);
}

TEST(Estimate, IsTheSameHoweverItIsMade) {
  for (const auto& [name, kernel] : correct_kernels()) {
    SCOPED_TRACE(name);
    const Outcome usual = run(kernel, {.threads = 1, .keep_trace = true});
    EXPECT_GT(usual.estimated_us, 0);
    EXPECT_EQ(run(kernel, {.threads = 2}).estimated_us, usual.estimated_us);
    EXPECT_EQ(run(kernel, {.check_hazards = false, .threads = 8}).estimated_us, usual.estimated_us);
    EXPECT_EQ(run(kernel, {.threads = 2, .timing_only = true}).estimated_us, usual.estimated_us);
    EXPECT_EQ(run(kernel, {.profile = true}).profile->total_us, usual.estimated_us);
    const Chip& chip = default_chip();
    EXPECT_EQ(timing::replay(timing::decode_trace(usual.trace), chip, *chip.timing).total_us, usual.estimated_us);
  }
}

TEST(Estimate, OfManyUnequalRoundsDoesNotDependOnThreads) {
  const Kernel kernel(kTwoVectors, 1000, [](Script& s) {
    for (int i = 0; i <= s.block * 7 % 5; ++i) {
      s.copy(ub(0, 1024), s.x + s.block % 7 * 1000, 8 + s.block % 100 * 8);
      s.barrier();
    }
    s.copy(s.y + s.block * 8, ub(0), s.vid == 0 ? 8 : 0);
  });
  const Outcome serial = run(kernel, {.threads = 1, .profile = true});
  for (const int threads : {2, 8}) {
    const Outcome parallel = run(kernel, {.threads = threads, .profile = true});
    EXPECT_EQ(parallel.estimated_us, serial.estimated_us);
    EXPECT_TRUE(
        std::ranges::equal(parallel.profile->sites, serial.profile->sites, {}, &SiteTime::busy_us, &SiteTime::busy_us));
  }
}

TEST(Estimate, RefusesAnythingButAWholeTrace) {
  const std::string trace =
      run(Kernel(kOneVector, 2, [](Script& s) { s.copy(ub(0), s.x); }), {.keep_trace = true}).trace;
  for (size_t size = 0; size < trace.size(); size += 7) {
    EXPECT_THROW(timing::decode_trace(trace.substr(0, size)), DiagnosticError);
  }
  EXPECT_THROW(timing::decode_trace("?" + trace), DiagnosticError);
}

/// Copies as many elements as `choose` says from X to Y.
Outcome run_timing_only(const std::function<float(Script&)>& choose) {
  const Kernel kernel(kOneVector, 1, [&](Script& s) {
    s.copy(ub(0, 128), s.x, 128);
    s.barrier();
    s.copy(s.y, ub(0, 128), 8 * static_cast<int>(choose(s)));
  });
  Outcome outcome = run(kernel, {.timing_only = true});
  EXPECT_EQ(outcome.estimated_us, run(kernel).estimated_us);
  EXPECT_EQ(outcome.y, outcome.computed ? run(kernel).y : Tensors().y);
  return outcome;
}

TEST(TimingOnly, ComputesOnlyIfTheKernelSteersByItsOwnResults) {
  EXPECT_FALSE(run_timing_only([](Script&) { return 4; }).computed);
  EXPECT_FALSE(run_timing_only([](Script& s) { return s.get(s.x + 1); }).computed);
  EXPECT_TRUE(run_timing_only([](Script& s) { return s.get(ub(0) + 1); }).computed);
  EXPECT_TRUE(run_timing_only([](Script& s) {
                s.put(s.w, 5);
                return s.get(s.w);
              }).computed);
}

}  // namespace
}  // namespace jumar::scripted
