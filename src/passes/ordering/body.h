/// What `insert_sync` works on: the body of one loop, or of a whole core, as a row of steps. Branches are laid out in
/// the row, and an inner loop is one step that sums up its own accesses and flags.
#pragma once

#include <array>
#include <numeric>
#include <optional>
#include <vector>

#include "passes/analysis/footprint.h"

namespace jumar::passes::ordering {

/// Gap `i` lies before step `i`. In one gap, sets come first, then waits, then barriers.
using Gap = int;
/// An index into `Body::arms`; 0 is the body itself.
using ArmId = int;

/// Of a buffer with several versions: all the bytes of an access lie in the one that a remainder picks.
struct Version {
  AtomId slot;
  int64_t base;  ///< The address of version 0.
  int64_t stride;
};

/// A flag that orders an access which `gives` it before any later one that `takes` it. With versions it stands for a
/// flag per version, and orders only accesses to the same one.
struct Ticket {
  Pipe from;
  Pipe to;
  int64_t id;
  int64_t versions = 1;
  int64_t base = 0;
  int64_t stride = 0;

  auto operator<=>(const Ticket&) const = default;
};

struct Tickets {
  std::vector<Ticket> takes;  ///< Waited for before the access.
  std::vector<Ticket> gives;  ///< Set after it.
};

/// All that decides whether two accesses conflict, and who has to order them.
struct Use {
  ir::BufferId buffer;  ///< A root.
  Pipe pipe;
  bool is_write;
  /// A large Mmad's result, or an atomic store: two of these need no barrier.
  bool commutes;
  /// Not an access, but a cross-core set that lets another core overwrite the tensor. It follows earlier loads of that.
  bool releases;
  SourceLoc loc;    ///< Only in strict mode, where it tells one statement's instructions from another's.
  Footprint bytes;  ///< On chip, as addresses.

  auto operator<=>(const Use&) const = default;
};

struct Touch : Use {
  Range hull;
  std::optional<Version> version;
  int step = 0;
  // What the flags inside its step, which is then a loop, already see to.
  Pipes starts_after;  ///< Their work from before the step is done when this starts.
  Pipes done_for;      ///< Their work after the step starts when this is done.
  Tickets tickets;
};

/// For each pipe, those whose work from before a step is done when its own work after the step starts.
using Relay = std::array<Pipes, kPipeCount>;

struct Step {
  /// An If is a Then, its first arm, an Else, its second arm and an End.
  enum class Kind : uint8_t { Work, Then, Else, End };
  Kind kind;
  const ir::Stmt* stmt;
  ArmId arm;     ///< That of the gap before it.
  int position;  ///< Of the gap before it, in the text of the whole core.
  int first_touch;
  Relay relay{};
  std::optional<Sum> flag_id;  ///< Of a set or wait.
};

struct Arm {
  ArmId parent = 0;
  Gap begin = 0, end = 0;     ///< Its first and last gaps.
  Gap before = 0, after = 0;  ///< The gaps around the whole If.
};

/// A set and its wait, or a barrier, which has one gap and one pipe.
struct Link {
  static constexpr int kUnknownDistance = 1 << 20;

  Pipe from;
  Pipe to;
  Gap set;
  Gap wait;
  int distance = 0;  ///< In trips, from a set to the wait that takes it.
  /// Undefined for a barrier, and for flags that were there before.
  ir::Expr set_id;
  ir::Expr wait_id;
  SourceLoc set_loc;
  SourceLoc wait_loc;

  bool is_barrier() const { return from == to; }
};

struct Body {
  const ir::For* counted = nullptr;
  int64_t most_trips = 1;
  std::vector<Step> steps;  ///< The last is an End that stands for nothing, so that each gap has a step.
  std::vector<Arm> arms;
  std::vector<Touch> touches;  ///< In the order of their steps.
  std::vector<Link> links;
  ir::Block before_loop, after_loop;

  ArmId arm_at(Gap gap) const { return steps[gap].arm; }
  /// By index.
  std::vector<int> touches_in(ArmId arm) const {
    std::vector<int> indices(steps[arms[arm].end].first_touch - steps[arms[arm].begin].first_touch);
    std::iota(indices.begin(), indices.end(), steps[arms[arm].begin].first_touch);
    return indices;
  }
  /// The arm directly within `outer` that holds `inner`; `outer` if they are one.
  ArmId outermost_within(ArmId outer, ArmId inner) const {
    while (inner != outer && arms[inner].parent != outer && inner != 0) inner = arms[inner].parent;
    return inner;
  }
  bool holds(ArmId arm, int step) const { return arms[arm].begin <= step && step < arms[arm].end; }
  ArmId common_arm(int a, int b) const {
    ArmId arm = arm_at(a);
    while (!holds(arm, b)) arm = arms[arm].parent;
    return arm;
  }
  /// The gaps of `arm` that lie around a step inside it.
  Gap gap_before(int step, ArmId arm) const {
    return arm_at(step) == arm ? step : arms[outermost_within(arm, arm_at(step))].before;
  }
  Gap gap_after(int step, ArmId arm) const {
    return arm_at(step) == arm ? step + 1 : arms[outermost_within(arm, arm_at(step))].after;
  }
};

}  // namespace jumar::passes::ordering
