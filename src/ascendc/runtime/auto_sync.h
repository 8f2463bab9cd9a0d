/// The vendor's `--cce-auto-sync` on a vector core: barriers between vector instructions, and flags both ways between
/// the scalar unit and each other pipe. It orders nothing among V, MTE2 and MTE3.
///
/// The vendor decides while compiling, by an alias analysis that is not public. Here they are issued as the kernel
/// runs, where an access meets the stretch of a buffer that unordered ones have covered.
#pragma once

#include <array>
#include <vector>

#include "device/semantics/semantics.h"

namespace jumar::ascendc {

class Run;

class AutoSync {
 public:
  explicit AutoSync(Run& run) : run_(run) {}

  /// Issues what must come before `instruction`, and takes note of it.
  void before(const Instruction& instruction);

 private:
  struct Stretch {
    Mem mem;
    bool written;
    uint64_t buffer, begin, end;
    uint64_t time;  ///< Of its latest access.
  };
  /// What one pipe has done that another is not known to come after.
  struct Pair {
    std::vector<Stretch> unordered;
    std::array<uint64_t, kEventIds> set_at{};  ///< 0 for a flag that is clear.
  };

  Pair& pair(Pipe from, Pipe to) { return pairs_[static_cast<int>(from)][static_cast<int>(to)]; }
  void note_flag(const Instruction& instruction);
  void forget_all();
  void find_stretches(const Instruction& instruction, Pipe pipe);
  void order(Pipe from, Pipe to, Site site);
  void record(Pipe from, Pipe to);

  Run& run_;
  uint64_t time_ = 0;
  std::array<std::array<Pair, kPipeCount>, kPipeCount> pairs_;
  // Of the instruction in hand.
  std::vector<Stretch> stretches_;
  std::vector<device::Violation> violations_;
  device::Footprint spans_;
};

}  // namespace jumar::ascendc
