/// Each effect on an instruction's time, and where a profile shows it.
#include <algorithm>
#include <numeric>

#include "timing/timed.h"
#include "timing/usage.h"

namespace jumar::scripted {
namespace {

using enum Pipe;
using timing::Profile;
using timing::SiteTime;
using Cost = Timed;
using Profiles = Timed;

constexpr int kMiB = 1024 * kKiB;

/// Loads or stores `mib` MiB, 32 KiB at a time.
void sweep(Script& s, Buffer gm, int mib, bool stores = false) {
  for (int at = 0; at < mib * kMiB; at += 32 * kKiB) {
    stores ? s.copy(gm + at, tile(0), 32 * kKiB) : s.copy(tile(0), gm + at, 32 * kKiB);
  }
}

TEST_F(Cost, AVectorInstructionTakesACycleARepeat) {
  const auto add = [&](Op op, int repeats) {
    return cycles(
        [&](Script& s) { s.issue(op, {tile(0x20000), tile(0), tile(0x10100)}, {{vec::kMask, 64 * repeats}}); });
  };
  EXPECT_NEAR(add(Op::Add, 128) - add(Op::Add, 64), 64, 1e-6);
  EXPECT_NEAR(add(Op::Div, 128) - add(Op::Div, 64), 64 * 64 / k.vector_math_rate, 1e-6);
}

TEST_F(Cost, BankConflictsFollowFromAddressesAndStrides) {
  const auto conflicts = [&](uint64_t dst, uint64_t src1, int src0_block = 1, int src0_repeat = 8) {
    const Profile result = profile([&](Script& s) {
      s.issue(Op::Add, {tile(dst), ub(0, 64 * kKiB), tile(src1)},
              {{vec::kMaskMode, static_cast<int>(MaskMode::Lanes)},
               {vec::kMask, 64},
               {vec::kRepeat, 64},
               {vec::kSrc0Block, src0_block},
               {vec::kSrc0Repeat, src0_repeat}});
    });
    return to_cycles(result.sites[0].bank_conflict_us);
  };
  EXPECT_EQ(conflicts(0x20000, 0x10100), 0);
  EXPECT_EQ(conflicts(0x10100, 0x10100), 0) << "in place";
  EXPECT_EQ(conflicts(0x20000, 0), 0) << "one source, twice";
  EXPECT_EQ(conflicts(0x20000, 0x10100, 0, 8), 0) << "one block a repeat, clear of the other source";
  EXPECT_NEAR(conflicts(0x20000, 0x10000), 64 * k.group_conflict, 1e-6);
  EXPECT_NEAR(conflicts(0x20000, 0x10100, 0, 1), 32 * k.group_conflict, 1e-6);
  EXPECT_NEAR(conflicts(0x4020, 0x10100), 63 * k.bank_conflict, 1e-6);
  EXPECT_GE(conflicts(0x20000, 0x10100, 16, 1), 7 * 64 * k.group_conflict - 1e-6);
}

TEST_F(Cost, AnMmadRoundsUpToWholeFractals) {
  const auto product = [&](int m) {
    const Body body = [&](Script& s) {
      s.mmad(buffer(Mem::L0C, 0, 128 * kKiB), buffer(Mem::L0A, 0, 64 * kKiB), buffer(Mem::L0B, 0, 64 * kKiB), true, m,
             128);
    };
    return cycles(body, 1, kCube);
  };
  EXPECT_EQ(product(113), product(128));
  EXPECT_LT(product(112), product(113));
}

TEST_F(Cost, Hf32DoublesTheRateOfFloat32Products) {
  const auto product = [&](bool hf32) {
    const Body body = [&](Script& s) {
      s.issue(Op::Mmad,
              {buffer(Mem::L0C, 0, 64 * kKiB), buffer(Mem::L0A, 0, 64 * kKiB), buffer(Mem::L0B, 0, 64 * kKiB)},
              {{mmad::kM, 128}, {mmad::kN, 128}, {mmad::kK, 32}, {mmad::kHf32, hf32}});
    };
    return cycles(body, 1, kCube);
  };
  EXPECT_NEAR(product(false) - product(true), 128 * 128 * 32 / 2048.0, 1e-6);
}

TEST_F(Cost, SmallStridedAndMisalignedTransfersAreSlower) {
  const auto load = [&](int copies, int rows, int offset = 0) {
    return profile([&](Script& s) {
      const int width = 32 * kKiB / copies / rows;
      for (int i = 0; i < copies; ++i) s.copy_rows(tile(0), large(s.x) + offset + i * rows * 8192, rows, width, 8192);
    });
  };
  const Profile whole = load(1, 1), lines = load(1, 64), shifted = load(1, 64, 8);
  EXPECT_GT(load(256, 1).total_us, 2 * whole.total_us);
  EXPECT_GT(load(1, 1024).total_us, 2 * whole.total_us);
  EXPECT_GT(shifted.total_us, lines.total_us);
  EXPECT_GT(shifted.sites[0].misaligned_us, 0);
  EXPECT_EQ(lines.sites[0].misaligned_us, 0);
  EXPECT_EQ(lines.sites[0].bursts, 64);
  EXPECT_EQ(shifted.hbm_bytes, 2 * lines.hbm_bytes);
}

TEST_F(Cost, L2StartsColdAndKeepsWhatFits) {
  chip.l2_mib = 4, k.l2_usable = 1;
  const auto twice = [&](int mib, bool bypasses = false) {
    return profile([&](Script& s) {
      Buffer x = large(s.x);
      x.bypasses_l2 = bypasses;
      for (int i = 0; i < 2; ++i) sweep(s, x, mib);
    });
  };
  EXPECT_EQ(twice(3).hbm_bytes, 3 << 20);
  EXPECT_EQ(twice(3).l2_hit_bytes, 3 << 20);
  EXPECT_EQ(twice(5).l2_hit_bytes, 0);
  EXPECT_EQ(twice(3, true).hbm_bytes, 6 << 20);
  EXPECT_LT(twice(3).total_us, twice(3, true).total_us);
}

TEST_F(Cost, L2KeepsWhatIsUsedAndWritesBackWhatItEvicts) {
  chip.l2_mib = 4, k.l2_usable = 1;
  const Profile hot = profile([](Script& s) {
    for (int i = 0; i < 16; ++i) {
      sweep(s, large(s.x), 1);
      sweep(s, large(s.w) + i * kMiB, 1);
    }
  });
  EXPECT_EQ(hot.l2_hit_bytes, 15 << 20);
  EXPECT_EQ(profile([](Script& s) { sweep(s, large(s.y), 3, true); }).hbm_bytes, 0);
  EXPECT_NEAR(profile([](Script& s) { sweep(s, large(s.y), 10, true); }).hbm_bytes, 6 << 20, 1 << 17);
}

TEST_F(Cost, CoresShareHbm) {
  const Body body = [](Script& s) { sweep(s, large(s.x) + s.block * kMiB, 1); };
  const Profile alone = profile(body), all = profile(body, 48);
  EXPECT_EQ(alone.sites[0].shared_us, 0);
  EXPECT_GT(all.sites[0].shared_us, 0);
  EXPECT_NEAR(all.total_us * k.hbm_bandwidth * 1e3 / (48 << 20), 1, 0.1);
  EXPECT_LE(all.memory_floor_us, all.total_us);
}

TEST_F(Cost, CoresOnTheSameAddressesAtOnceSlowEachOther) {
  const auto read = [&](int stagger) {
    const Body body = [&](Script& s) {
      for (int i = 0; i < 96; ++i) {
        s.copy_rows(tile(0), large(s.x) + (i + stagger * s.block) % 48 * 128 * 256, 128, 32, 256);
      }
    };
    return cycles(body, 48);
  };
  EXPECT_GT(read(0), 1.1 * read(1));
}

TEST_F(Cost, ScalarWorkBranchesAndAccesses) {
  const Profile result = profile([](Script& s) {
    Instruction barrier = make_instruction(Op::PipeBarrier);
    barrier.fields[barrier::kPipe] = static_cast<int>(All);
    barrier.site = 1, barrier.scalar_ops = 100, barrier.branches = 10;
    s.core.issue(barrier);
    for (int i = 0; i < 32; ++i) s.put(ub(0) + i, 1, 2);
    for (int i = 0; i < 32; ++i) s.put(s.y + i, 1, 3);
  });
  EXPECT_NEAR(to_cycles(sum_at(result, 1, &SiteTime::branch_us)), 10 * k.branch, 1e-6);
  EXPECT_NEAR(to_cycles(sum_at(result, 1, &SiteTime::scalar_us)), 100 * k.scalar_op, k.issue + 1e-6);
  EXPECT_NEAR(to_cycles(sum_at(result, 2, &SiteTime::busy_us)), 32 * k.scalar_ub_access, 1e-6);
  EXPECT_NEAR(to_cycles(sum_at(result, 3, &SiteTime::busy_us)), 2 * k.scalar_cache_miss + 30 * k.scalar_cache_hit,
              1e-6);
}

/// Site 1 loads, 2 computes and 3 stores, each after the other. Site 4 loads on the side, and holds up nothing.
void chained(Script& s, int trips) {
  for (int i = 0; i < trips; ++i) {
    s.copy(tile(0), large(s.x), 32 * kKiB, 1);
    s.order(MTE2, V, 10);
    s.copy(ub(0x20000), s.w, 8, 4);
    s.adds(tile(0x10000), tile(0), 1, 32 * kKiB, 2);
    s.order(V, MTE3, 11);
    s.copy(large(s.y) + s.block * 32 * kKiB, tile(0x10000), 32 * kKiB, 3);
    s.barrier(All, 12);
  }
}

TEST_F(Profiles, SitesAndCoresAccountForTheSameTime) {
  const Profile result = profile([](Script& s) { chained(s, 3); }, 2);
  double by_site = 0, by_core = 0;
  for (const SiteTime& site : result.sites) by_site += site.busy_us + site.scalar_us + site.branch_us;
  for (const timing::CoreTime& core : result.cores) by_core += std::reduce(core.busy_us.begin(), core.busy_us.end());
  EXPECT_NEAR(by_site, by_core, 1e-9);
  EXPECT_EQ(sum_at(result, 1, &SiteTime::count), 6);
  EXPECT_EQ(sum_at(result, 1, &SiteTime::repeated_bytes), 4 * 32768);
  EXPECT_EQ(sum_at(result, 2, &SiteTime::flops), result.vector_flops);
  EXPECT_EQ(result.vector_flops, 6 * 32 * kKiB);
  EXPECT_EQ(result.peak_bytes[static_cast<int>(Mem::UB)], 2 * 32768 + 32);
  EXPECT_EQ(result.cores[0].bytes[static_cast<int>(MTE3)], 3 * 32768);

  const auto stalled = [&](Pipe pipe, timing::Stall why) {
    return result.stalled_us[static_cast<int>(pipe)][static_cast<int>(why)];
  };
  EXPECT_NEAR(stalled(V, timing::Stall::Flag), sum_at(result, 10, &SiteTime::stalled_us), 1e-9);
  EXPECT_GT(stalled(MTE2, timing::Stall::Barrier), 10 * stalled(MTE2, timing::Stall::Issue));
}

TEST_F(Profiles, TheCriticalPathIsTheWholeTimeAndSkipsSideWork) {
  const Profile result = profile([](Script& s) { chained(s, 1000); });
  std::map<int, double> by_line;
  for (const auto& part : result.critical_path) by_line[result.sites[part.site].source.loc.line] += part.us;
  EXPECT_NEAR(result.launch_us, 0, 1e-6);
  EXPECT_NEAR(by_line[2], sum_at(result, 2, &SiteTime::busy_us), 1e-6);
  EXPECT_EQ(by_line[4], 0);
  for (const timing::Slice& slice : result.slices) {
    const int line = result.sites[slice.site].source.loc.line;
    EXPECT_EQ(slice.is_critical, line <= 3) << line;
  }
}

TEST_F(Profiles, TheTimelineIsBoundedAndHasTheBlockThatEndsLast) {
  const Profile result = profile([](Script& s) { chained(s, s.block == 70 ? 2000 : 1); }, 100);
  EXPECT_EQ(result.cores.size(), 100U);
  EXPECT_LE(result.slices.size(), 2 * timing::kDetailedSteps);
  EXPECT_EQ(result.cores[result.slices.front().core].id.block, 0);
  EXPECT_EQ(result.cores[result.slices.back().core].id.block, 70);
}

TEST_F(Profiles, AValueResidesFromItsWriteToItsLastRead) {
  const Profile result = profile([](Script& s) { chained(s, 1); });
  const auto slice_of = [&](int line) {
    return *std::ranges::find(result.slices, line,
                              [&](const auto& it) { return result.sites[it.site].source.loc.line; });
  };
  ASSERT_EQ(result.residences.size(), 3U);
  const timing::Residence& loaded = result.residences[0];
  EXPECT_EQ(loaded.end_byte - loaded.begin_byte, 32768);
  EXPECT_EQ(loaded.begin_us, slice_of(1).begin_us);
  EXPECT_EQ(loaded.end_us, slice_of(2).end_us);
}

}  // namespace
}  // namespace jumar::scripted
