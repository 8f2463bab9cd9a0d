#include "timing/replay.h"

#include "timing/engine.h"

namespace jumar::timing {
namespace {

/// Costs the engine nothing.
struct Unwatched {
  struct Cause {};
  static constexpr bool kWatches = false;
};

}  // namespace

std::unique_ptr<Replay> make_replay(const Layout& layout, const Costs& costs) {
  return std::make_unique<Engine<Unwatched>>(layout, costs, Unwatched{});
}

Estimate replay(Trace trace, const Chip& chip, const ChipTiming& constants, bool profile) {
  const Costs costs(chip, constants);
  const std::unique_ptr<Replay> replay =
      profile ? make_profiled_replay(trace.layout, costs, chip, [](Site) { return device::SiteInfo{}; })
              : make_replay(trace.layout, costs);
  replay->add_works(trace.works);
  const size_t round = trace.layout.resident_blocks;
  for (size_t first = 0; first < trace.blocks.size(); first += round) {
    replay->add_round(std::span(trace.blocks).subspan(first, std::min(round, trace.blocks.size() - first)));
  }
  return replay->finish();
}

}  // namespace jumar::timing
