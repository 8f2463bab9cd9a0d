/// Happens-before over a few trips of a Body, by vector clocks. What it says holds on every path.
#pragma once

#include <functional>

#include "passes/ordering/body.h"

namespace jumar::passes::ordering {

/// For each pipe, the latest gap, counted on through the trips, by which all that it had done or waited for is done.
using Clock = std::array<int, kPipeCount>;
using Clocks = std::array<Clock, kPipeCount>;

constexpr size_t index_of(Pipe pipe) { return static_cast<size_t>(pipe); }

class Timeline {
 public:
  explicit Timeline(Body& body);

  /// Runs through `distance + 1` trips, and visits each Work step of the last, which may `add` links.
  void run(int distance, const std::function<void(int step)>& visit);
  /// Its wait must not lie after the step being visited.
  void add(Link link);

  // During a visit, of a touch in the first trip.
  /// What is done when a touch of the visited step starts.
  Clock view(const Touch& later) const;
  Clock view(Pipe pipe) const { return clocks_[index_of(pipe)]; }
  bool is_done(int touch, Pipe pipe, const Clock& view) const { return is_done(touch, pipe, view, now_); }

  // Of the first trip, after a run.
  /// Whether a set on `pipe` in that gap, so many trips later, would come after the touch.
  bool precedes_set(int touch, Pipe pipe, Gap gap, int trips = 0) const;
  /// Whether the touch would come after a wait of `pipe` in that gap.
  bool follows_wait(int touch, Pipe pipe, Gap gap) const;
  /// Pipes whose work from before the body is done when the touch starts.
  Pipes starts_after(int touch) const;
  /// Pipes whose work after the body starts when the touch is done.
  Pipes done_for(int touch) const;
  Relay relay() const;

 private:
  /// From `time` on, these pipes are known to come after a touch, if it ran at all.
  struct Mark {
    int time;
    Pipes pipes;
  };
  struct OpenIf {
    Gap gap;
    Clocks other;  ///< On entry during the first arm, and at the end of that during the second.
  };

  bool is_done(int touch, Pipe pipe, const Clock& view, int time) const;
  void take(const Link& link, Clocks& clocks) const;
  void pass(const Step& step, Gap gap);
  void mark(ArmId arm, const Clocks& clocks, int time);
  int gaps() const { return static_cast<int>(body_.steps.size()); }

  Body& body_;
  int trip_ = 0;
  int now_ = 0;
  Clocks clocks_{};
  std::vector<OpenIf> open_;
  std::vector<Clocks> at_sets_;  ///< By time: before the waits of each gap.
  Clocks at_end_{};
  std::vector<Clock> views_;              ///< By touch.
  std::vector<std::vector<Mark>> marks_;  ///< Likewise.
  std::vector<std::vector<int>> waits_;   ///< Links, by gap.
};

}  // namespace jumar::passes::ordering
