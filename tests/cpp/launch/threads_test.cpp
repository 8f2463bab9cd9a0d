// Launches that do share their work, however short they are and however busy the host is. They are what gives TSan
// (docs/testing.md) something to see: elsewhere the launching thread may finish before another has woken.
#include <gtest/gtest.h>

#include <atomic>
#include <chrono>
#include <thread>

#include "hazards/correct_kernels.h"

namespace jumar::scripted {
namespace {

using namespace std::chrono_literals;

/// Holds back the first blocks until all of them have begun, which takes a host thread for each. Its atomics are
/// relaxed, so that it orders nothing in TSan's eyes.
class Gate {
 public:
  explicit Gate(int blocks) : all_((1U << blocks) - 1) {}

  Kernel before(const Kernel& kernel) {
    return {kernel.shape(), kernel.blocks, [&](Script& s) {
              if (s.block < 32) begun_.fetch_or(all_ & 1U << s.block, std::memory_order_relaxed);
              while (begun_.load(std::memory_order_relaxed) != all_ && in_time()) std::this_thread::sleep_for(100us);
              kernel.run(s.core);
            }};
  }
  bool in_time() const { return std::chrono::steady_clock::now() < deadline_; }

 private:
  unsigned all_;
  std::atomic<unsigned> begun_ = 0;
  std::chrono::steady_clock::time_point deadline_ = std::chrono::steady_clock::now() + 300s;
};

void expect_same(const Outcome& outcome, const Outcome& serial) {
  EXPECT_EQ(outcome.text(), serial.text());
  EXPECT_EQ(outcome.estimated_us, serial.estimated_us);
  EXPECT_TRUE(outcome.x == serial.x && outcome.y == serial.y && outcome.w == serial.w);
}

/// Gives the serial outcome.
Outcome expect_same_side_by_side(const Kernel& kernel) {
  const LaunchOptions options = fit_for_sanitizer(kernel, {.threads = std::min(kernel.blocks, 4), .profile = true});
  Gate gate(options.threads);
  Outcome serial = run(kernel, {.threads = 1, .profile = true});
  expect_same(run_as_given(gate.before(kernel), options), serial);
  EXPECT_TRUE(gate.in_time()) << "the blocks never ran side by side";
  return serial;
}

/// Neighbours write to one cache line, over several rounds.
void write_neighbours(Script& s) {
  s.copy(ub(0), s.x + 8 * s.block, 8);
  s.barrier();
  s.adds(ub(0), ub(0), 1, 8);
  s.barrier();
  s.copy(s.y + 16 * s.block + 8 * s.vid, ub(0), 8);
}

TEST(Threads, CorrectKernelsAreCheckedAndTimedSideBySide) {
  auto kernels = correct_kernels();
  kernels.emplace_back("neighbours", Kernel(kTwoVectors, 400, write_neighbours));
  for (const auto& [name, kernel] : kernels) {
    SCOPED_TRACE(name);
    const Outcome outcome = expect_same_side_by_side(kernel);
    EXPECT_EQ(outcome.text(), "");
    EXPECT_GT(outcome.estimated_us, 0);
  }
}

TEST(Threads, FaultsAreFoundSideBySide) {
  const Kernel racing(kOneVector, 100, [](Script& s) {
    s.copy(ub(0), s.x + 64 * s.block);
    s.copy(s.y + 64 * s.block, ub(0));
  });
  EXPECT_EQ(expect_same_side_by_side(racing).codes(), "race");

  const Kernel on_one_row(kOneVector, 100, [](Script& s) {
    s.fill(ub(0), s.block);
    s.barrier();
    s.copy(s.y, ub(0));
  });
  EXPECT_EQ(expect_same_side_by_side(on_one_row).codes(), "race");
}

TEST(Threads, OnlyBlocksThatShareBytesAreKeptFromTsan) {
  EXPECT_EQ(fit_for_sanitizer({kTwoVectors, 400, write_neighbours}, {.threads = 4}).threads, 4);
}

TEST(Threads, BlocksMayReadAPageThatAnotherIsTheFirstToWrite) {
  const Kernel kernel(kOneVector, 4, [](Script& s) {
    s.copy_rows(ub(0, 4096), s.x, 128, 32, 64);
    s.barrier();
    s.copy_rows(s.x + 32 + 8 * s.block, ub(0, 4096), 128, 8, 64);
  });
  EXPECT_EQ(fit_for_sanitizer(kernel, {.threads = 4}).threads, 4);
  EXPECT_EQ(expect_same_side_by_side(kernel).text(), "");
}

TEST(Threads, SeveralMayLaunchAtOnce) {
  const Kernel kernel(kTwoVectors, 100, write_neighbours);
  const Outcome serial = run(kernel, {.threads = 1});
  std::vector<std::jthread> callers(3);
  for (std::jthread& caller : callers) {
    caller = std::jthread([&] {
      for (int i = 0; i < 4; ++i) expect_same(run(kernel, {.threads = 3}), serial);
    });
  }
}

}  // namespace
}  // namespace jumar::scripted
