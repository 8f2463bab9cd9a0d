/// From traces to time.
#pragma once

#include <array>
#include <functional>
#include <memory>
#include <span>

#include "timing/cost.h"
#include "timing/trace.h"

namespace jumar::timing {

struct Profile;

struct Estimate {
  double total_us = 0;
  // By CoreKind, and as msprof gives them: the mean over the physical cores that the launch uses.
  std::array<double, 2> core_us{};
  std::array<std::array<double, kPipeCount>, 2> busy_us{};
  std::shared_ptr<Profile> profile;
};

/// Takes a launch's blocks in order, a round at a time, and drops each one once it has been timed.
class Replay {
 public:
  virtual ~Replay() = default;

  /// Numbers them on from those that it has.
  virtual void add_works(std::span<const Work> works) = 0;
  /// Goes on until it needs a later block.
  virtual void add_round(std::span<BlockTrace> round) = 0;
  /// Once it has had every block.
  virtual Estimate finish() = 0;
};

using Describe = std::function<device::SiteInfo(Site)>;

std::unique_ptr<Replay> make_replay(const Layout& layout, const Costs& costs);
/// The same times, with a Profile.
std::unique_ptr<Replay> make_profiled_replay(const Layout& layout, const Costs& costs, const Chip& chip,
                                             Describe describe);

/// Times a kept trace. Its profile lacks the source, and the use of memory.
Estimate replay(Trace trace, const Chip& chip, const ChipTiming& constants, bool profile = false);

}  // namespace jumar::timing
