#include <gtest/gtest.h>

#include <cstring>
#include <random>

#include "hazards/correct_kernels.h"
#include "hazards/witnesses.h"

namespace jumar::scripted {
namespace {

using enum Pipe;

void note(const witness::Tally& tally) {
  std::printf("%d runs: %d race (delays change %d), %d deadlock, %d leak\n", tally.runs, tally.races,
              tally.changed_by_delays, tally.deadlocks, tally.leaks);
}

TEST(Witnesses, AgreeOnEveryMutant) {
  witness::Tally tally;
  Tensors tensors;
  for (const auto& [name, kernel] : correct_kernels()) {
    SCOPED_TRACE(name);
    const int races_before = tally.races;
    witness::expect_agreement_on_mutants(kernel, kernel.blocks, tensors.views(), tally);
    EXPECT_GT(tally.races, races_before);
  }
  note(tally);
  EXPECT_GT(tally.deadlocks, 20);
  EXPECT_GT(tally.leaks, 20);
  EXPECT_GT(tally.changed_by_delays, tally.races / 3);
}

/// Random work on a few small buffers. The seed also sets how much of it is synchronised, from races everywhere to
/// none.
class RandomStream {
 public:
  RandomStream(Script& script, uint64_t seed)
      : s_(script), common_(seed), own_(seed * 1000 + script.block * 3 + (script.cube ? 2 : script.vid)) {}

  void issue(int length) {
    const uint64_t care = common_() % 4;
    const bool shares_gm = common_() % 2 == 0;
    gm_ = s_.y + (shares_gm ? 0 : 1024 * (s_.block * 3 + (s_.cube ? 2 : s_.vid)));
    for (site_ = 1 + 1000 * (s_.block * 3 + (s_.cube ? 2 : s_.vid)); length-- > 0;) {
      if (common_() % 8 == 0) meet();
      s_.cube ? cube_work() : vector_work();
      for (uint64_t n = pick(1 + care * care); n > 0; --n) synchronize();
    }
    while (!open_.empty()) close_flag();
  }

 private:
  struct OpenFlag {
    Pipe from, to;
    int id;
    bool waited;
  };

  int pick(uint64_t choices) { return static_cast<int>(own_() % choices); }
  At at() { return site_++; }
  Pipe any_pipe() { return s_.cube ? std::array{M, MTE1, MTE2, FIX}[pick(4)] : std::array{V, MTE2, MTE3, S}[pick(4)]; }
  Buffer any(Mem mem, int unit, int places) { return buffer(mem, 0, 8192) + unit * pick(places); }

  void vector_work() {
    const Buffer a = any(Mem::UB, 8, 48), gm = gm_ + pick(200);
    const int rows = 1 + pick(4), count = 1 + pick(12), pitch = count + pick(3) * 9;
    switch (pick(8)) {
      case 0: return s_.copy_rows(a, gm, rows, count, pitch, at());
      case 1: return s_.copy_rows(a, s_.x + pick(200), rows, count, pitch, at());
      case 2: return s_.copy_rows(gm, a, rows, count, pitch, at());
      case 3: return s_.fill_lanes(a, pick(99), (own_() >> pick(60) << pick(4) & own_()) | 1, rows, 8 + pick(4), at());
      case 4: return s_.adds(a, a + 64 * pick(3), 1, 1 + pick(64), at());
      case 5: return s_.put(a + pick(8), pick(99), at());
      case 6: s_.get(a + pick(8), at()); return;
      default:
        s_.atomic(AtomicMode::Add, at());
        s_.copy_rows(gm, a, rows, count, pitch, at());
        s_.atomic(AtomicMode::None, at());
    }
  }

  void cube_work() {
    switch (pick(4)) {
      case 0: return s_.copy(any(Mem::L1, 32, 12), (pick(2) == 0 ? gm_ : s_.x) + pick(200), 8 + 8 * pick(8), at());
      case 1: return s_.load(any(pick(2) == 0 ? Mem::L0A : Mem::L0B, 128, 3), any(Mem::L1, 128, 3), 1, at());
      case 2: return s_.mmad(any(Mem::L0C, 256, 3), any(Mem::L0A, 128, 3), any(Mem::L0B, 128, 3), true, 16, 16, at());
      default: return s_.fixpipe(gm_ + pick(200), any(Mem::L0C, 256, 3), 1 + pick(3), 16, at());
    }
  }

  void synchronize() {
    const Pipe from = any_pipe(), to = any_pipe();
    const int choice = pick(8);
    if (choice == 0) {
      while (!open_.empty()) close_flag();
      s_.barrier(All, at());
    } else if (from == to) {
      s_.barrier(from, at());
    } else if (choice < 3 && open_.empty()) {
      const bool wait_first = to != S && pick(4) == 0;
      open_.push_back({from, to, 0, wait_first});
      wait_first ? s_.wait(from, to, 0, at()) : s_.set(from, to, 0, at());
    } else {
      if (!open_.empty() && (open_.back().waited || pick(2) == 0)) close_flag();
      s_.order(from, to, at());
    }
  }

  void close_flag() {
    const auto [from, to, id, waited] = open_.back();
    open_.pop_back();
    waited ? s_.set(from, to, id, at()) : s_.wait(from, to, id, at());
  }

  /// All cores draw the same meeting, so that most streams do not hang.
  void meet() {
    const uint64_t kind = common_() % 5;
    while (!open_.empty()) close_flag();
    const Pipe drawn = any_pipe(), pipe = drawn == S ? MTE3 : drawn;
    if (kind < 2)
      return s_.cube == (kind == 0) ? s_.cross_set(pipe, kind, CrossCoreMode::Block, at()) : s_.cross_wait(kind, at());
    if (kind == 4) return s_.sync_all(false, at());
    if (kind == 2 && s_.cube) return;
    s_.cross_set(pipe, kind, kind == 2 ? CrossCoreMode::VectorPair : CrossCoreMode::SameKind, at());
    s_.cross_wait(kind, at());
  }

  Script& s_;
  std::mt19937_64 common_, own_;
  int site_ = 0;
  Buffer gm_;
  std::vector<OpenFlag> open_;
};

Kernel random_kernel(uint64_t seed, int blocks, int length) {
  return {kMixed, blocks, [=](Script& s) { RandomStream(s, seed).issue(length); }};
}

TEST(Witnesses, AgreeOnRandomStreams) {
  witness::Tally tally;
  Tensors tensors;
  for (uint64_t seed = 0; seed < 600 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    const Kernel kernel = random_kernel(seed, 1 + seed % 2, 2 + seed % 13);
    witness::expect_agreement(kernel, witness::record(kernel, kernel.blocks, tensors.views()), tally);
  }
  note(tally);
  EXPECT_GT(tally.races, 100);
  EXPECT_GT(tally.runs - tally.races - tally.deadlocks, 20);
  EXPECT_GT(tally.changed_by_delays, 20);
}

void expect_same_for_any_threads(const Kernel& kernel) {
  const Outcome first = run(kernel, {.threads = 1});
  for (const int threads : {1, 2, 8}) {
    const Outcome again = run(kernel, {.threads = threads});
    EXPECT_EQ(again.text(), first.text()) << threads << " threads";
    const auto same_bits = [](const auto& a, const auto& b) {
      return std::memcmp(a.data(), b.data(), 4 * a.size()) == 0;
    };
    EXPECT_TRUE(same_bits(again.y, first.y) && same_bits(again.w, first.w)) << threads << " threads";
  }
}

TEST(Determinism, HoldsForAnyNumberOfThreads) {
  for (const auto& [name, kernel] : correct_kernels()) {
    SCOPED_TRACE(name);
    expect_same_for_any_threads(kernel);
  }
  for (uint64_t seed = 0; seed < 40; ++seed) {
    SCOPED_TRACE(seed);
    expect_same_for_any_threads(random_kernel(seed, 2, 6));
  }
}

TEST(Determinism, HoldsWhenBlocksRaceOrHaveFaultsOfTheirOwn) {
  expect_same_for_any_threads({kTwoVectors, 60, [](Script& s) {
                                 s.copy(ub(0), s.y + 64 * ((s.block + 7) % 60));
                                 s.barrier();
                                 s.adds(ub(0), ub(0), s.block);
                                 s.barrier();
                                 s.copy(s.y + 64 * s.block + 32 * s.vid, ub(0), 32);
                               }});
  expect_same_for_any_threads({kTwoVectors, 60, [](Script& s) {
                                 // Reads what an earlier block may have left in UB, and races at a line that depends on
                                 // the block.
                                 s.copy(s.y + 128 * s.block + 64 * s.vid, ub(0));
                                 s.copy(ub(0), s.x + s.block, 64, 1 + (60 - s.block) % 7);
                               }});
}

}  // namespace
}  // namespace jumar::scripted
