/// Times scripted kernels on a chip whose constants a test may change.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>

#include "isa/timing.h"
#include "launch/scripted.h"
#include "timing/profile.h"

namespace jumar::scripted {

using Body = std::function<void(Script&)>;

inline constexpr int kKiB = 256;  ///< In elements.
inline constexpr int64_t kLargeElements = int64_t{16} << 20;

/// One of the launch's tensors, at the size that `Timed` gives it.
inline Buffer large(const Buffer& tensor) { return buffer(Mem::GM, tensor.address, kLargeElements); }
inline Buffer tile(uint64_t address) { return ub(address, 32 * kKiB); }

/// Its chip starts launches and blocks in no time.
class Timed : public testing::Test {
 protected:
  Timed() {
    k.launch = k.launch_per_core = k.mixed_launch = k.block_start = 0;
    chip.timing = &k;
  }

  /// Timing-only, so the large tensors' pages are never touched.
  LaunchResult time(const Kernel& kernel) const {
    constexpr uint64_t kBytes = 4 * kLargeElements;
    const auto memory = std::make_unique_for_overwrite<std::byte[]>(3 * kBytes);
    std::vector<LaunchTensor> tensors;
    tensors.reserve(3);
    for (uint64_t i = 0; i < 3; ++i)
      tensors.push_back({"T", &memory[i * kBytes], kBytes, DType::F32, {kLargeElements}});
    LaunchResult result =
        launch(kernel, kernel.blocks, tensors, {.chip = &chip, .threads = 1, .timing_only = true, .profile = true});
    EXPECT_TRUE(result.completed && result.diagnostics.empty());
    return result;
  }

  timing::Profile profile(const Body& body, int blocks = 1, device::BlockShape shape = kOneVector) const {
    return *time(Kernel(shape, blocks, body)).profile;
  }
  double cycles(const Body& body, int blocks = 1, device::BlockShape shape = kOneVector) const {
    return to_cycles(profile(body, blocks, shape).total_us);
  }
  double to_cycles(double us) const { return us * chip.clock_mhz; }

  ChipTiming k = *default_chip().timing;
  Chip chip = default_chip();
};

/// Of the instructions that a test has given this site.
inline double sum_at(const timing::Profile& profile, int site, auto member) {
  double sum = 0;
  for (const timing::SiteTime& it : profile.sites) sum += it.source.loc.line == site ? it.*member : 0;
  return sum;
}

}  // namespace jumar::scripted
