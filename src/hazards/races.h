/// Finds accesses that share a byte, one of them writing, with no chain of flags and barriers between them. It assumes
/// no synchronisation but the instructions that it sees; docs/device.md lists what counts as ordered.
#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <vector>

#include "hazards/gm_races.h"

namespace jumar::hazards {

class RaceChecker final : public device::Observer {
 public:
  explicit RaceChecker(const device::LaunchView& launch);

  void begin_block(const device::BlockView& block) override;
  void end_block(const device::BlockView& block) override { gm_.end_block(block); }
  void execute(const device::CoreView& core, const device::Execution& execution) override;
  void stored(const device::CoreView& core, const device::Execution& /*execution*/) override { gm_.stored(core); }
  void control(const device::CoreView& core, const device::Control& control) override;

  /// Whether some reported race may really be a poll that happened to succeed at once.
  bool suspects_polls() const { return reads_scalars_ && gm_.raced_on_small_read(); }

 private:
  /// The reads, or the writes, of one on-chip memory.
  struct Uses {
    Pipes pipes;  ///< Those with a history.
    std::array<Time, kPipeCount> newest{};
    std::array<History, kPipeCount> by_pipe;

    /// As `History::add`.
    Touch& add(Pipe pipe, Time time, const device::Span& span);
    template <typename Counts>
    bool plainly_avoid(std::span<const device::Span> spans, const Clock& clock, Counts counts) const;
  };
  struct CoreRecord {
    CoreOrder order;
    std::array<Uses, kMemCount> reads, writes;

    void forget_local_uses();
  };
  struct BlockRecord {
    std::array<CoreRecord, device::kCoresPerBlock> cores;
    Signals signals;
  };

  [[gnu::noinline]] void examine(const device::CoreView& core, const device::Execution& execution);

  const device::LaunchView& launch_;
  std::vector<std::unique_ptr<BlockRecord>> blocks_;  ///< By slot.
  Signals global_signals_;
  GmRaces gm_;
  std::atomic<bool> reads_scalars_ = false;
};

}  // namespace jumar::hazards
