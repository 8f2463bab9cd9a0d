#include "passes/ordering/placement.h"

#include <algorithm>
#include <set>

#include "ir/queries.h"
#include "passes/lowering/writer.h"
#include "passes/ordering/stages.h"
#include "support/arithmetic.h"
#include "support/check.h"

namespace jumar::passes::ordering {

using namespace ir;

namespace {

/// The id of a flag: `base`, plus a remainder if it has one.
struct FlagId {
  int64_t base;
  std::optional<AtomId> slot;
};

/// A flag between two stages of a pipeline.
struct Passing {
  StagePair stages;
  AtomId slot;  ///< Of the first stage.
  size_t link;
  int64_t base;
};

class Placer {
 public:
  Placer(const Core& core, Families& families, Body& body)
      : core_(core),
        symbolic_(core.symbolic),
        families_(families),
        body_(body),
        timeline_(body),
        conflicts_(core, body, timeline_),
        stages_(core.symbolic, body),
        farthest_(farthest_distance()) {}

  /// Only flags of no greater distance can imply a flag, and a barrier implies none. So in this order each link is
  /// needed when it is made, and stays so.
  Relay place() {
    credit_given_flags();
    order_at(0, false);
    drop_overtaken_waits();
    credit_given_tickets();
    order_stages();
    lock_versions();
    order_across_trips(false);

    const auto links = [&] { return std::ssize(body_.links); };
    const ptrdiff_t flags = links();
    order_at(0, true);
    const ptrdiff_t within_trip = links();
    order_across_trips(true);
    if (flags < within_trip && within_trip < links()) {
      // A barrier between two trips may also do the work of one within a trip.
      body_.links.erase(body_.links.begin() + flags, body_.links.begin() + within_trip);
      order_at(0, true);
      order_across_trips(true);
    }

    timeline_.run(0, {});
    sum_up();
    sum_up_stages();
    return timeline_.relay();
  }

 private:
  /// Distances below this are told apart, and all from it on are taken as one.
  int farthest_distance() const {
    int64_t farthest = 1;
    for (const Touch& touch : body_.touches) {
      for (const Sum::Term& term : touch.bytes.start.terms) {
        const Atom& atom = symbolic_[term.atom];
        const bool is_slot = atom.kind == Atom::Kind::Remainder && atom.divisor <= 2 * int64_t{kMostVersions};
        if (is_slot && symbolic_.varies(term.atom)) farthest = std::max(farthest, atom.divisor);
      }
    }
    return static_cast<int>(std::min({farthest, int64_t{kMostVersions}, body_.most_trips - 1}));
  }

  using Filter = decltype(Conflicts::Query::only);

  /// Where several values of one trip take turns in the versions of a buffer, a "free" flag for each version orders
  /// them all, whichever comes next. It is found as the flag that orders each value after itself. A loop too short to
  /// come back to a version gets such flags too, if the loop around it will.
  void lock_versions() {
    std::map<Place, std::set<AtomId>> slots;
    for (const Touch& touch : body_.touches) {
      if (touch.version && symbolic_.varies(touch.version->slot))
        slots[place_of(touch, true)].insert(touch.version->slot);
    }
    int64_t farthest = 0;
    std::erase_if(slots, [&](const auto& entry) {
      const int64_t versions = symbolic_[*entry.second.begin()].divisor;
      const bool is_wanted =
          versions > farthest_ ? core_.is_automatic() && symbolic_.depth() > 1 : entry.second.size() > 1;
      if (is_wanted) farthest = std::max(farthest, versions);
      return !is_wanted;
    });
    for (int distance = 1; distance <= farthest; ++distance) {
      order_at(distance, false, [&](const Touch& earlier, const Touch& later) {
        return in_same_version(earlier, later) && slots.contains(place_of(later, true));
      });
    }
  }

  void order_across_trips(bool is_local, const Filter& only = {}) {
    for (int distance = 1; distance <= farthest_; ++distance) order_at(distance, is_local, only);
  }

  void order_at(int distance, bool is_local, const Filter& only = {}) {
    const Range trips{distance, distance > 0 && distance == farthest_ && !only ? body_.most_trips - 1 : distance};
    // A flag for each version also serves the loop around this one.
    const bool looks_beyond = only && symbolic_.depth() > 1;
    const Filter filter = [&](const Touch& earlier, const Touch& later) {
      const bool may_occur = distance == 0 || looks_beyond || distance <= stages_.farthest(earlier.step, later.step);
      return may_occur && (!only || only(earlier, later));
    };
    timeline_.run(distance, [&](int step) {
      while (const std::optional<Conflict> conflict = conflicts_.latest({step, trips, is_local, INT32_MAX, filter})) {
        order(*conflict, distance);
        JUMAR_CHECK(conflicts_.is_ordered(*conflict, distance), "a flag did not order the accesses that it is for");
      }
    });
  }

  /// Of two waits that were lifted to one gap before a branch, that for the later set is enough.
  void drop_overtaken_waits() {
    std::map<std::tuple<Pipe, Pipe, Gap>, Gap> latest;
    for (const Link& link : body_.links) {
      Gap& set = latest[{link.from, link.to, link.wait}];
      if (link.set_id.defined()) set = std::max(set, link.set);
    }
    std::erase_if(body_.links, [&](const Link& link) {
      return link.set_id.defined() && link.set < latest[{link.from, link.to, link.wait}];
    });
  }

  // The flags that were there before.

  /// A wait takes the latest set of its id, so it comes after any earlier one that is sure to have run.
  void credit_given_flags() {
    std::map<std::tuple<Pipe, Pipe, Sum>, int> latest_sets;
    std::vector<int> unmatched;
    for (int i = 0; i < std::ssize(body_.steps); ++i) {
      if (!is_credited(i)) continue;
      const auto [from, to] = pipes_at(i);
      const std::tuple key(from, to, *body_.steps[i].flag_id);
      const auto set = latest_sets.find(key);
      if (flag_at(i).op == Op::SetFlag) {
        latest_sets[key] = i;
      } else if (set != latest_sets.end() && body_.holds(body_.arm_at(set->second), i)) {
        body_.links.push_back({from, to, set->second, i});
      } else {
        unmatched.push_back(i);
      }
    }
    for (const int wait : unmatched) {
      for (const auto& [key, set] : latest_sets) {
        if (body_.arm_at(set) != 0 || pipes_at(set) != pipes_at(wait)) continue;
        const std::optional<int> distance = distance_between(*body_.steps[set].flag_id, *body_.steps[wait].flag_id);
        if (distance) body_.links.push_back({std::get<0>(key), std::get<1>(key), set, wait, *distance});
      }
    }
  }

  void credit_given_tickets() {
    std::map<std::tuple<Op, std::pair<Pipe, Pipe>, Sum, ArmId>, int> outermost;
    for (int i = 0; i < std::ssize(body_.steps); ++i) {
      if (!is_credited(i) || symbolic_.depth() == 0) continue;
      const Op op = flag_at(i).op;
      int& step = outermost.try_emplace({op, pipes_at(i), *body_.steps[i].flag_id, body_.arm_at(i)}, i).first->second;
      if (op == Op::SetFlag) step = i;
    }
    for (const auto& [key, step] : outermost) {
      const std::optional<FlagId> id = as_flag_id(*body_.steps[step].flag_id);
      if (id && id->base >= 0) hand_out(flag_at(step).op, pipes_at(step), *id, step);
    }
  }

  const Instr& flag_at(int step) const { return *as_flag(*body_.steps[step].stmt); }
  std::pair<Pipe, Pipe> pipes_at(int step) const {
    return {flag_at(step).choice<Pipe>(flag::kFrom), flag_at(step).choice<Pipe>(flag::kTo)};
  }
  bool is_credited(int step) const {
    return body_.steps[step].flag_id && has_flags(core_.kind, pipes_at(step).first, pipes_at(step).second);
  }

  std::optional<FlagId> as_flag_id(const Sum& id) const {
    if (id.terms.empty()) return FlagId{id.constant};
    const auto [atom, factor] = id.terms[0];
    if (id.terms.size() > 1 || factor != 1 || symbolic_[atom].kind != Atom::Kind::Remainder) return std::nullopt;
    return FlagId{id.constant, atom};
  }

  /// The fewest trips after which a wait has the id that a set had.
  std::optional<int> distance_between(const Sum& set, const Sum& wait) const {
    const std::optional<FlagId> a = as_flag_id(set);
    const std::optional<FlagId> b = as_flag_id(wait);
    for (int distance = 1; distance <= farthest_; ++distance) {
      const bool same_slot =
          a && b && a->base == b->base && a->slot && b->slot && symbolic_.same_remainder(*a->slot, *b->slot, distance);
      if (same_slot || symbolic_.growth(set, wait, distance) == 0) return distance;
    }
    return std::nullopt;
  }

  /// Gives a ticket to each touch that a set in this gap comes after, or that comes after a wait there.
  void hand_out(Op op, std::pair<Pipe, Pipe> pipes, FlagId id, Gap gap) {
    const auto [from, to] = pipes;
    for (const int i : body_.touches_in(body_.arm_at(gap))) {
      const std::optional<Ticket> ticket = ticket_for(body_.touches[i], pipes, id);
      if (!ticket) continue;
      if (op == Op::SetFlag && timeline_.precedes_set(i, from, gap)) conflicts_.tickets[i].gives.push_back(*ticket);
      if (op == Op::WaitFlag && timeline_.follows_wait(i, to, gap)) conflicts_.tickets[i].takes.push_back(*ticket);
    }
  }

  std::optional<Ticket> ticket_for(const Touch& touch, std::pair<Pipe, Pipe> pipes, FlagId id) const {
    if (!id.slot) return Ticket{pipes.first, pipes.second, id.base};
    const std::optional<Version>& version = touch.version;
    if (!version || !symbolic_.same_remainder(version->slot, *id.slot, 0)) return std::nullopt;
    return Ticket{pipes.first, pipes.second, id.base, symbolic_[*id.slot].divisor, version->base, version->stride};
  }

  // New links.

  void order(Conflict conflict, int distance) {
    const Touch& earlier = body_.touches[conflict.earlier];
    const Touch& later = body_.touches[conflict.later];
    if (earlier.pipe == later.pipe) return barrier(later.pipe, later.step);
    if (!has_flags(core_.kind, earlier.pipe, later.pipe)) return barrier(Pipe::All, later.step);
    // The scalar unit is at the wait by the time that any set could matter. And where it waits in a script with flags
    // of its own, it waits for all earlier work, as the vendor's compiler has it do.
    if (earlier.pipe == Pipe::S || (later.pipe == Pipe::S && !core_.is_automatic()))
      return handshake(earlier, later, later.step);
    distance == 0 ? order_within_trip(earlier, later) : order_between_trips(conflict, distance);
  }

  /// Whether a wait for `later` may stand in this arm, and so on paths where `later` does not run. That would stall
  /// every pipe if it is the scalar unit's, and could hide a flag that the script forgot.
  bool may_wait_in(ArmId arm, const Touch& later) const {
    return arm == body_.arm_at(later.step) || (core_.is_automatic() && later.pipe != Pipe::S);
  }

  SourceLoc loc_of(const Touch& touch) const { return body_.steps[touch.step].stmt->loc; }

  void barrier(Pipe pipe, Gap gap) {
    timeline_.add({.from = pipe, .to = pipe, .set = gap, .wait = gap, .wait_loc = body_.steps[gap].stmt->loc});
  }

  void link(const Touch& earlier, const Touch& later, Gap set, Gap wait, int distance, Expr set_id, Expr wait_id) {
    timeline_.add({earlier.pipe, later.pipe, set, wait, distance, std::move(set_id), std::move(wait_id),
                   loc_of(set == wait ? later : earlier), loc_of(later)});
  }

  void handshake(const Touch& earlier, const Touch& later, Gap gap) {
    link(earlier, later, gap, gap, 0, kProvisionalFlag, kProvisionalFlag);
  }

  void order_within_trip(const Touch& earlier, const Touch& later) {
    const ArmId arm = body_.common_arm(earlier.step, later.step);
    if (!may_wait_in(arm, later)) return handshake(earlier, later, later.step);
    if (const std::optional<Gap> gap = end_of_lone_arm(earlier, later, arm)) return handshake(earlier, later, *gap);
    const Gap set = body_.gap_after(earlier.step, arm);
    const Gap wait = body_.gap_before(later.step, arm);
    const Expr id = slot_of(earlier).value_or(0) + families_.fresh();
    link(earlier, later, set, wait, 0, id, id);
  }

  /// A set after a branch also waits for all that came before the branch. So if only one arm gives cause to wait, and
  /// the waiting pipe is idle from there on, both go at the end of that arm.
  std::optional<Gap> end_of_lone_arm(const Touch& earlier, const Touch& later, ArmId common) const {
    const ArmId id = body_.outermost_within(common, body_.arm_at(earlier.step));
    if (id == common || !core_.is_automatic() || later.pipe == Pipe::S) return std::nullopt;
    const Arm& arm = body_.arms[id];
    const auto first = body_.touches.begin() + body_.steps[arm.after].first_touch;
    const auto last = body_.touches.begin() + body_.steps[later.step].first_touch;
    if (std::any_of(first, last, [&](const Touch& touch) { return touch.pipe == later.pipe; })) return std::nullopt;
    const auto on_these_pipes = [&](const Touch& a, const Touch& b) {
      return Pipes{a.pipe, b.pipe} == Pipes{earlier.pipe, later.pipe};
    };
    if (conflicts_.latest({later.step, {0, 0}, false, arm.begin, on_these_pipes})) return std::nullopt;
    return arm.end;
  }

  // Versions that one stage fills and a later one uses get the flags that an expert would write: "full" from the
  // first stage to the second, and "free" back. Both have an id for each version, and run on into the next loop.

  bool may_pass(const Touch& in_first, const Touch& in_second) const {
    const Pipes pipes = {in_first.pipe, in_second.pipe};
    return core_.is_automatic() && !pipes.contains(Pipe::S) && has_flags(core_.kind, in_first.pipe, in_second.pipe) &&
           stages_.passing_version(in_first, in_second) && slot_of(in_first) && slot_of(in_second);
  }

  void order_stages() {
    if (!stages_.any()) return;
    order_across_trips(false, [&](const Touch& a, const Touch& b) { return may_pass(a, b) || may_pass(b, a); });
    // A version is freed after the first stage's work on it too, if the second stage has waited for that.
    for (const auto& [stages, slot, index, base] : passings_) {
      const Link link = body_.links[index];
      if (body_.arm_at(link.set) != stages.second) continue;
      timeline_.run(stages.lag, {});
      for (const int i : body_.touches_in(stages.first)) {
        const std::optional<Ticket> ticket = ticket_for(body_.touches[i], {link.from, link.to}, {base, slot});
        if (ticket && timeline_.precedes_set(i, link.from, link.set, stages.lag))
          conflicts_.tickets[i].gives.push_back(*ticket);
      }
    }
  }

  void pass_on(const Touch& earlier, const Touch& later, StagePair stages) {
    const int64_t base = families_.fresh();
    passings_.push_back({stages, earlier.version->slot, body_.links.size(), base});
    link(earlier, later, body_.gap_after(earlier.step, stages.first), body_.gap_before(later.step, stages.second),
         stages.lag, *slot_of(earlier) + base, *slot_of(later) + base);
  }

  void pass_back(const Touch& earlier, const Touch& later, StagePair stages) {
    const Gap set = body_.gap_after(earlier.step, stages.second);
    const Gap wait = body_.gap_before(later.step, stages.first);
    const int64_t base =
        families_.bracket({earlier.pipe, later.pipe, 0, symbolic_[later.version->slot].divisor, loc_of(later)},
                          place_of(later, true), body_.steps.front().position, body_.steps.back().position);
    passings_.push_back({stages, later.version->slot, body_.links.size(), base});
    link(earlier, later, set, wait, Link::kUnknownDistance, *slot_of(earlier) + base, *slot_of(later) + base);
    hand_out(Op::SetFlag, {earlier.pipe, later.pipe}, {base, earlier.version->slot}, set);
    hand_out(Op::WaitFlag, {earlier.pipe, later.pipe}, {base, later.version->slot}, wait);
  }

  /// Each "full" flag is waited for within the loop, which its first trip alone does not show.
  void sum_up_stages() {
    for (const Passing& passing : passings_) {
      const Link& link = body_.links[passing.link];
      if (body_.arm_at(link.set) != passing.stages.first) continue;
      for (const int i : body_.touches_in(passing.stages.first)) {
        if (timeline_.precedes_set(i, link.from, link.set)) body_.touches[i].done_for.insert(link.to);
      }
      for (const int i : body_.touches_in(passing.stages.second)) {
        if (timeline_.follows_wait(i, link.to, link.wait)) body_.touches[i].starts_after.insert(link.from);
      }
    }
  }

  void order_between_trips(Conflict conflict, int distance) {
    const Touch& earlier = body_.touches[conflict.earlier];
    const Touch& later = body_.touches[conflict.later];
    if (may_pass(later, earlier)) return pass_back(earlier, later, *stages_.passing_version(later, earlier));
    if (may_pass(earlier, later) && distance >= stages_.passing_version(earlier, later)->lag)
      return pass_on(earlier, later, *stages_.passing_version(earlier, later));
    const std::optional<Expr> slot = in_same_version(earlier, later) ? slot_of(later) : std::nullopt;
    // An arm may be skipped on some trips, so there a flag can follow a version or the last run, but not a distance.
    ArmId arm = body_.common_arm(earlier.step, later.step);
    const auto goes_backward = [&] { return body_.gap_before(later.step, arm) < body_.gap_after(earlier.step, arm); };
    if (!(slot || distance == 1) || !goes_backward()) arm = 0;
    const Gap set = body_.gap_after(earlier.step, arm);
    const Gap wait = body_.gap_before(later.step, arm);
    if (!may_wait_in(arm, later) || ++carried_[{earlier.pipe, later.pipe}] > kEventIds)
      return handshake(earlier, later, later.step);
    if (!goes_backward()) return order_forward(earlier, later, set, wait, distance);

    const int64_t versions = slot ? symbolic_[later.version->slot].divisor : body_.counted != nullptr ? distance : 1;
    const bool follows_trips = !slot && versions > 1;
    const int64_t base =
        families_.bracket({earlier.pipe, later.pipe, 0, versions, loc_of(later)},
                          follows_trips ? std::nullopt : std::optional(place_of(later, slot.has_value())),
                          body_.steps[wait].position, body_.steps[set].position);
    const Expr id = (follows_trips ? trip_modulo(versions) : slot.value_or(0)) + base;
    int taken_after = static_cast<int>(versions);
    if (slot) {
      const Sum own{{{later.version->slot, 1}}};
      taken_after = distance_between(own, own).value_or(Link::kUnknownDistance);
    }
    link(earlier, later, set, wait, arm == 0 ? taken_after : Link::kUnknownDistance, id, id);
    if (follows_trips) return;
    const FlagId ticket{base, slot ? std::optional(later.version->slot) : std::nullopt};
    hand_out(Op::SetFlag, {earlier.pipe, later.pipe}, ticket, set);
    hand_out(Op::WaitFlag, {earlier.pipe, later.pipe}, ticket, wait);
  }

  /// The set comes first in the text, as that of a prefetch does, so one more flag than the distance is in flight.
  /// Which are left at the end depends on the trip count.
  void order_forward(const Touch& earlier, const Touch& later, Gap set, Gap wait, int distance) {
    const For* loop = body_.counted;
    const int64_t base = families_.fresh();
    if (!core_.is_automatic() || loop == nullptr || !is_stable(core_.kernel, loop->end - loop->begin))
      return link(earlier, later, set, wait, 0, base, base);
    const auto id = [&](const Expr& trip) { return cast(DType::I32, trip % (distance + 1)) + base; };
    const Expr trip = core_.kernel.read(loop->var) - loop->begin;
    link(earlier, later, set, wait, distance, id(trip + distance), id(trip));
    for (int i = 0; i < distance; ++i) {
      const auto flag = [&](Op op, const Expr& of) {
        return make_flag(op, earlier.pipe, later.pipe, id(of), loc_of(later));
      };
      body_.before_loop.push_back(flag(Op::SetFlag, i));
      body_.after_loop.push_back(flag(Op::WaitFlag, max(loop->end - loop->begin, 0) + i));
    }
  }

  bool in_same_version(const Touch& a, const Touch& b) const {
    return a.version && b.version && a.version->base == b.version->base && a.version->stride == b.version->stride &&
           symbolic_.same_remainder(a.version->slot, b.version->slot, 0);
  }

  Place place_of(const Touch& touch, bool by_version) const {
    const Buffer& buffer = core_.kernel[touch.buffer];
    const auto mem = static_cast<int64_t>(*buffer.mem);
    if (by_version) return {mem, touch.version->base, touch.version->stride};
    return {mem, buffer.address ? touch.hull.min : static_cast<int64_t>(touch.buffer), 0};
  }

  /// Never negative, even on trips that skip the access.
  static Expr remainder(const Expr& number, int64_t least, int64_t divisor) {
    constexpr int64_t kNear = 1024;
    if (least < -kNear) return cast(DType::I32, (number % divisor + divisor) % divisor);
    return cast(DType::I32, (number + round_up(std::max<int64_t>(-least, 0), divisor)) % divisor);
  }

  Expr trip_modulo(int64_t divisor) const {
    const Expr index = core_.kernel.read(body_.counted->var);
    return remainder(index, symbolic_.range(symbolic_.sum_of(index)).min, divisor);
  }

  /// The number of the version that a touch uses, if that changes from trip to trip.
  std::optional<Expr> slot_of(const Touch& touch) const {
    if (!touch.version || !symbolic_.varies(touch.version->slot)) return std::nullopt;
    const Atom& slot = symbolic_[touch.version->slot];
    const std::optional<Expr> number = symbolic_.throughout_trip(slot.expr[0]);
    if (!number) return std::nullopt;
    return remainder(*number, symbolic_.range(slot.numerator).min, slot.divisor);
  }

  void sum_up() {
    for (int i = 0; i < std::ssize(body_.touches); ++i) {
      Touch& touch = body_.touches[i];
      touch.starts_after = timeline_.starts_after(i);
      touch.done_for = timeline_.done_for(i);
      const auto merge = [](std::vector<Ticket>& into, const std::vector<Ticket>& more) {
        into.insert(into.end(), more.begin(), more.end());
        std::sort(into.begin(), into.end());
        into.erase(std::unique(into.begin(), into.end()), into.end());
      };
      merge(touch.tickets.takes, conflicts_.tickets[i].takes);
      merge(touch.tickets.gives, conflicts_.tickets[i].gives);
    }
  }

  const Core& core_;
  Symbolic& symbolic_;
  Families& families_;
  Body& body_;
  Timeline timeline_;
  Conflicts conflicts_;
  const Stages stages_;
  std::vector<Passing> passings_;
  const int farthest_;
  std::map<std::pair<Pipe, Pipe>, int> carried_;  ///< Flags that go round this loop. More than there are ids is no use.
};

}  // namespace

Relay place_links(const Core& core, Families& families, Body& body) { return Placer(core, families, body).place(); }

}  // namespace jumar::passes::ordering
