#include "passes/ordering/timeline.h"

#include <algorithm>

namespace jumar::passes::ordering {
namespace {

/// Not even the work from before the body.
constexpr int kNothing = -1;

void join(Clock& into, const Clock& other) {
  for (size_t pipe = 0; pipe < into.size(); ++pipe) into[pipe] = std::max(into[pipe], other[pipe]);
}

/// What a set on `pipe` passes on.
Clock released(const Clocks& clocks, Pipe pipe, int time) {
  Clock clock = clocks[index_of(pipe)];
  clock[index_of(pipe)] = time;
  return clock;
}

template <typename Test>
Pipes pipes_where(Test test) {
  Pipes pipes;
  for (int i = 0; i < kPipeCount; ++i) {
    if (test(static_cast<Pipe>(i))) pipes.insert(static_cast<Pipe>(i));
  }
  return pipes;
}

Pipes known_from_before(const Clock& clock) {
  return pipes_where([&](Pipe pipe) { return clock[index_of(pipe)] != kNothing; });
}

}  // namespace

Timeline::Timeline(Body& body) : body_(body), views_(body.touches.size()), marks_(body.touches.size()) {}

void Timeline::run(int distance, const std::function<void(int)>& visit) {
  waits_.assign(gaps(), {});
  for (int i = 0; i < std::ssize(body_.links); ++i) waits_[body_.links[i].wait].push_back(i);
  for (size_t i = 0; i < marks_.size(); ++i) marks_[i] = {{body_.touches[i].step + 1, body_.touches[i].done_for}};
  for (Clock& clock : clocks_) clock.fill(kNothing);
  at_sets_.clear();
  at_sets_.reserve(static_cast<size_t>(distance + 1) * gaps());
  now_ = 0;
  for (trip_ = 0; trip_ <= distance; ++trip_) {
    for (Gap gap = 0; gap < gaps(); ++gap, ++now_) {
      at_sets_.push_back(clocks_);
      for (const int link : waits_[gap]) take(body_.links[link], clocks_);
      if (gap + 1 == gaps()) continue;
      if (trip_ == distance && body_.steps[gap].kind == Step::Kind::Work && visit) visit(gap);
      pass(body_.steps[gap], gap);
    }
    if (trip_ == 0) at_end_ = clocks_;
  }
}

void Timeline::take(const Link& link, Clocks& clocks) const {
  if (link.distance > trip_) return;
  const int time = (trip_ - link.distance) * gaps() + link.set;
  if (link.is_barrier() && link.to == Pipe::All) {
    for (Clock& clock : clocks) clock.fill(time);
    return;
  }
  const Clock clock = released(at_sets_[time], link.from, time);
  // The scalar unit issues all later work, so what it has waited for, every pipe has.
  for (size_t pipe = 0; pipe < clocks.size(); ++pipe) {
    if (link.to == Pipe::S || pipe == index_of(link.to)) join(clocks[pipe], clock);
  }
}

void Timeline::add(Link link) {
  const Gap here = now_ % gaps();
  const ArmId arm = body_.arm_at(link.wait);
  if (body_.holds(arm, here)) {
    take(link, clocks_);
    for (OpenIf& branch : open_) {
      if (branch.gap >= link.wait) take(link, branch.other);
    }
  } else {
    Clocks at_its_end = at_sets_[link.wait];
    take(link, at_its_end);
    mark(arm, at_its_end, link.wait);
  }
  body_.links.push_back(std::move(link));
}

void Timeline::pass(const Step& step, Gap gap) {
  if (step.kind == Step::Kind::Then) return open_.push_back({gap, clocks_});
  if (step.kind == Step::Kind::Work) {
    for (int i = step.first_touch; trip_ == 0 && i < body_.steps[gap + 1].first_touch; ++i)
      views_[i] = view(body_.touches[i]);
    if (step.relay == Relay{}) return;
    const Clocks before = clocks_;
    for (size_t to = 0; to < clocks_.size(); ++to) {
      for (const Pipe from : step.relay[to]) join(clocks_[to], released(before, from, now_));
    }
    return;
  }
  if (trip_ == 0) mark(step.arm, clocks_, now_);
  Clocks& other = open_.back().other;
  if (step.kind == Step::Kind::Else) return clocks_.swap(other);
  for (size_t to = 0; to < clocks_.size(); ++to) {
    for (size_t from = 0; from < clocks_.size(); ++from)
      clocks_[to][from] = std::min(clocks_[to][from], other[to][from]);
  }
  open_.pop_back();
}

/// Where two arms meet, the clocks forget what only one of them knew. Its touches, which ran only on that arm, keep it.
void Timeline::mark(ArmId id, const Clocks& clocks, int time) {
  const Arm& arm = body_.arms[id];
  for (const int i : body_.touches_in(id)) {
    const Pipes pipes = pipes_where([&](Pipe pipe) { return is_done(i, pipe, clocks[index_of(pipe)], time); });
    if (!(pipes - marks_[i].back().pipes).empty()) marks_[i].push_back({arm.after, pipes});
  }
}

Clock Timeline::view(const Touch& later) const {
  Clock clock = clocks_[index_of(later.pipe)];
  for (const Pipe pipe : later.starts_after) join(clock, released(clocks_, pipe, now_));
  return clock;
}

bool Timeline::is_done(int touch, Pipe pipe, const Clock& view, int time) const {
  for (const Mark& mark : marks_[touch]) {
    if (mark.time > time) continue;
    if (mark.pipes.contains(pipe)) return true;
    for (const Pipe witness : mark.pipes | Pipes{body_.touches[touch].pipe}) {
      if (view[index_of(witness)] >= mark.time) return true;
    }
  }
  return false;
}

bool Timeline::precedes_set(int touch, Pipe pipe, Gap gap, int trips) const {
  const int time = trips * gaps() + gap;
  return is_done(touch, pipe, released(at_sets_[time], pipe, time), time);
}

bool Timeline::follows_wait(int index, Pipe pipe, Gap gap) const {
  const Touch& touch = body_.touches[index];
  return touch.step >= gap && (pipe == Pipe::S || touch.pipe == pipe || touch.starts_after.contains(pipe) ||
                               views_[index][index_of(pipe)] > gap);
}

Pipes Timeline::starts_after(int touch) const { return known_from_before(views_[touch]); }

Pipes Timeline::done_for(int touch) const {
  return pipes_where([&](Pipe pipe) { return is_done(touch, pipe, at_end_[index_of(pipe)], gaps()); });
}

Relay Timeline::relay() const {
  Relay relay;
  std::transform(at_end_.begin(), at_end_.end(), relay.begin(), known_from_before);
  return relay;
}

}  // namespace jumar::passes::ordering
