/// What the device tells those who watch a launch: the hazard checkers and the timing model.
///
/// Events of one block come from one host thread, in an order that the block's flags allow. While
/// `LaunchView::parallel` holds, blocks run on several threads at once and have no dealings with each other: should two
/// touch the same GM bytes (other than both reading, or both atomically) or meet at a flag, the run is thrown away with
/// its observers and repeated on one thread. So keep per-block state by `slot`; state per GM byte needs no lock, so
/// long as clashing on it cannot crash. Atomic stores are published one at a time, in block order.
#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "device/findings.h"
#include "device/global_memory.h"
#include "device/program.h"
#include "device/semantics/semantics.h"
#include "isa/chip.h"

namespace jumar::device {

inline constexpr int kCoresPerBlock = 3;

/// A core's place in its block: 0 for the cube core, 1 and 2 for the vector cores.
constexpr int index_of(const CoreId& id) { return id.kind == CoreKind::Cube ? 0 : 1 + id.subblock; }
constexpr CoreId core_of(int block, int index) {
  return index == 0 ? CoreId{block, CoreKind::Cube, 0} : CoreId{block, CoreKind::Vector, index - 1};
}

/// Outlives the observers' last `Findings` callback.
struct LaunchView {
  const Program& program;
  const Chip& chip;
  const GlobalMemory& gm;
  BlockShape shape;
  int blocks;
  int resident_blocks;  ///< How many the chip holds at once: one round.
  int slots;            ///< A bound on `BlockView::slot`.
  bool parallel;
  int64_t max_steps;
  std::span<const Site> polls;  ///< Sorted: the GM reads that are known to wait for another core.
};

struct BlockView {
  int block;
  int slot;  ///< No two blocks hold the same slot between their `begin_block` and `end_block`.
  Findings& findings;
};

struct CoreView {
  CoreId id;
  int slot;
  Findings& findings;

  /// Below `kCoresPerBlock * LaunchView::slots`: an index for state per running core.
  int state_index() const { return slot * kCoresPerBlock + index_of(id); }
};

/// An instruction that touches memory: a vector, transfer or cube instruction, GetValue or SetValue.
struct Execution {
  const Instruction& instruction;
  Pipe pipe;
  std::span<const Span> footprint;  ///< With an indirect source, and always inside the memory or GM allocation.
  const OperandData& data;
  const Modes& modes;
  uint64_t undefined;  ///< The handle that came with `Core::issue_with`, or 0.
  bool atomic;         ///< Its store to GM is combined with what is there, as `modes` says.
  /// The instruction reaches outside a memory or GM allocation, if only into padding. `footprint` is what lies inside,
  /// and `data` may point at a copy, where bytes outside read as 0.
  bool clipped;
  uint8_t strayed;  ///< A bit for each operand that was reported as out of bounds.
  bool contested;   ///< False if it cannot conflict with anything that another block has done to GM so far.
  /// If not null, where the timing model may keep a hash of the op, operands and fields. It is 0 whenever they are new.
  uint64_t* digest;
};

/// Any other vector instruction touches only UB, which the short ways through the device and the checks count on.
inline bool uses_registers(const Instruction& instruction) {
  return std::ranges::any_of(instruction.operands, [](const Operand& operand) { return operand.mem == Mem::VR; });
}

/// One completion of a cross-core flag: the sets that make it up and the waits that it releases share `id`.
struct Signal {
  uint64_t id = 0;
  int waiters = 0;      ///< The cores whose counters it raises.
  bool global = false;  ///< Otherwise `id` is unique within the block only.
  int setters = 0;      ///< The sets that make it up.
};

/// An instruction that touches no memory, when it takes effect: a wait, once its set has come. Ids are already wrapped
/// to their range, and no-ops are left out. SyncAll comes as a full barrier, a cross-core set and a wait at its site.
struct Control {
  const Instruction& instruction;
  Signal signal;  ///< Of CrossCoreSetFlag and CrossCoreWaitFlag.
};

/// An operand that leaves its buffer or its memory.
struct Overrun {
  int operand;
  Access access;
  int64_t begin, end;              ///< All that the operand touches.
  int64_t limit_begin, limit_end;  ///< What it may touch.
  bool leaves_memory;              ///< Not just its buffer, so that the chip could not run it as written.
};

/// A core that is this many cross-core sets ahead is stopped, or an endless loop would exhaust the host's memory.
inline constexpr int64_t kMaxSetsAhead = 1 << 16;

/// A misuse of a flag. The instruction that comes with it is the set or wait at fault.
struct FlagFault {
  enum Kind : uint8_t { IllegalPipes, IllegalId, IllegalMode, SetTwice, LeftSet, CounterOverflow, CounterLeft };
  Kind kind;
  const Instruction* earlier = nullptr;  ///< SetTwice: the first set.
  int64_t count = 0;                     ///< Of a counter.
};

/// A core of a launch in which no core can go on.
struct CoreState {
  CoreId id;
  bool finished = false;
  std::vector<Instruction> pipe_waits;    ///< The WaitFlags that hold its pipes, oldest first.
  std::vector<Instruction> held_sets;     ///< Sets of either kind that are queued behind those.
  std::vector<Instruction> last_sets;     ///< The latest set of each flag and cross-core id that took effect.
  std::vector<Instruction> unclaimed;     ///< SetFlags that no wait has taken.
  std::optional<Instruction> cross_wait;  ///< The CrossCoreWaitFlag or SyncAll that holds the whole core.
};

class Observer {
 public:
  virtual ~Observer() = default;

  virtual void begin_block(const BlockView& /*block*/) {}
  virtual void end_block(const BlockView& /*block*/) {}
  /// Blocks [first, first + count) have ended, and all before them. Never called on two threads at once.
  virtual void end_round(int /*first*/, int /*count*/) {}
  /// Called on the launching thread, and only if every block ran to its end.
  virtual void end_launch(Findings& /*findings*/) {}

  /// Before the instruction computes.
  virtual void execute(const CoreView& /*core*/, const Execution& /*execution*/) {}
  /// After it has, if it writes GM.
  virtual void stored(const CoreView& /*core*/, const Execution& /*execution*/) {}
  virtual void control(const CoreView& /*core*/, const Control& /*control*/) {}
  /// The core has gone round a polling loop many times to no effect, and now lets others run.
  virtual void spinning(const CoreView& /*core*/) {}

  /// After `execute` of a GetValue: a handle for `Core::Scalar::undefined`, or 0.
  virtual uint64_t undefined_value(const CoreView& /*core*/, const Execution& /*execution*/) { return 0; }
  virtual void undefined_use(const CoreView& /*core*/, uint64_t /*undefined*/, std::string_view /*use*/, Site /*site*/,
                             const Trips& /*trips*/) {}

  virtual void violation(const CoreView& /*core*/, const Instruction& /*instruction*/, const Violation& /*violation*/) {
  }
  virtual void overrun(const CoreView& /*core*/, const Instruction& /*instruction*/, const Overrun& /*overrun*/) {}
  virtual void flag_fault(const CoreView& /*core*/, const Instruction& /*instruction*/, const FlagFault& /*fault*/) {}
  virtual void step_limit(const CoreView& /*core*/, Site /*site*/, bool /*polling*/) {}
  /// `cores` are those of the blocks that have begun and not ended.
  virtual void deadlock(std::span<const CoreState> /*cores*/, Findings& /*findings*/) {}
};

}  // namespace jumar::device
