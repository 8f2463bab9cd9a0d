/// The replay engine. A core's scalar unit issues instructions to the queues of its pipes, and each pipe works through
/// its own. A core is simulated as far as it can go alone. It stops at a transfer to or from GM, since those share L2
/// and HBM and must be served in the order of their starts, whichever core they come from.
///
/// A `Watcher` with `kWatches` set is told all that happens: see profiler.cpp. Times are in cycles.
#pragma once

#include <algorithm>
#include <bit>
#include <deque>
#include <map>
#include <queue>
#include <utility>
#include <vector>

#include "support/check.h"
#include "timing/profile.h"
#include "timing/replay.h"

namespace jumar::timing {

/// One instruction of one running core.
struct Occurrence {
  uint32_t core;  ///< Among the physical cores.
  uint32_t step;  ///< Among that core's in this block.
  WorkId work;
};

template <typename Watcher>
class Engine final : public Replay {
 public:
  Engine(const Layout& layout, const Costs& costs, Watcher watcher)
      : layout_(layout),
        costs_(costs),
        watcher_(std::move(watcher)),
        l2_(layout.regions, costs.l2_lines()),
        depth_(costs.queue_depth()),
        ring_mask_(std::bit_ceil(depth_) - 1),
        seats_(std::min(layout.blocks, layout.resident_blocks)),
        cores_(seats_.size() * layout.cores_per_block()),
        rings_(std::make_unique_for_overwrite<Entry[]>(cores_.size() * kPipeCount * (ring_mask_ + 1))) {
    Entry* ring = rings_.get();
    for (uint32_t i = 0; i < cores_.size(); ++i) {
      cores_[i].index = i;
      cores_[i].seat = i / layout.cores_per_block();
      cores_[i].place = layout.first_core() + i % layout.cores_per_block();
      for (Lane& lane : cores_[i].lanes) lane.ring = std::exchange(ring, ring + ring_mask_ + 1);
    }
    for (uint32_t seat = 0; seat < seats_.size(); ++seat) agenda_.push({0, cores_of(seat)[0].index, Pipe::All});
  }

  void add_works(std::span<const Work> works) override {
    for (const Work& work : works) {
      const PipeTime time = work.moves_gm() ? PipeTime{} : costs_.on_chip(work);
      works_.push_back(work);
      steps_.push_back({costs_.scalar(work).total(), time.occupancy, time.latency, kind_of(work), work.pipe, work.peer,
                        slot_of(work)});
      if constexpr (kWatched) watcher_.add_work(work, time);
    }
    for (Core& core : cores_) core.flags.resize(flag_slots_.size());
  }

  void add_round(std::span<BlockTrace> round) override {
    count_rivals(round);
    std::move(round.begin(), round.end(), std::back_inserter(waiting_blocks_));
    while (!agenda_.empty()) {
      const Event event = agenda_.top();
      if (event.pipe == Pipe::All && waiting_blocks_.empty() && begun_ < layout_.blocks) return;
      agenda_.pop();
      Core& core = cores_[event.core];
      if (event.pipe != Pipe::All) {
        transfer(core, event.pipe);
        advance(core);
      } else if (begun_ < layout_.blocks) {
        begin_block(core.seat);
      }
      while (!woken_.empty()) {
        Core& next = *woken_.back();
        woken_.pop_back();
        advance(next);
      }
    }
  }

  Estimate finish() override {
    JUMAR_CHECK(ended_ == layout_.blocks, "the replay of a launch that completed is stuck");
    const double launch = costs_.launch(static_cast<int>(seats_.size()), layout_.cores_per_block());
    Estimate estimate{.total_us = costs_.to_us(launch + end_.at)};
    for (const Core& core : cores_) {
      const bool cube = core.place == 0;
      const auto kind = static_cast<int>(cube ? CoreKind::Cube : CoreKind::Vector);
      const double alike = seats_.size() * (cube ? 1 : layout_.shape.vectors);
      estimate.core_us[kind] += costs_.to_us(core.scalar.at) / alike;
      for (int pipe = 0; pipe < kPipeCount; ++pipe) {
        estimate.busy_us[kind][pipe] += costs_.to_us(core.lanes[pipe].busy) / alike;
      }
    }
    if constexpr (kWatched) estimate.profile = watcher_.finish(launch, end_.at, end_.cause);
    return estimate;
  }

 private:
  static constexpr bool kWatched = Watcher::kWatches;

  /// A time, and for a watcher the chain of instructions that made it so late.
  struct Moment {
    double at;
    [[no_unique_address]] typename Watcher::Cause cause;
  };

  enum class Kind : uint8_t { Run, Transfer, Set, Wait, Barrier, CrossSet, CrossWait, FullBarrier };

  /// A Work with its price.
  struct Step {
    double scalar, occupancy, latency;
    Kind kind;
    Pipe pipe, peer;
    uint16_t flag;
  };

  struct Entry {
    Moment issued;    ///< Once it has left the queue: when it did.
    Moment released;  ///< Of a wait.
    WorkId work;
    uint32_t step;
    /// Of a transfer, its Visit. Of a cross-core set, its signal. Of a set and a wait that were issued before the set
    /// could run: the set has one more than the wait's place in its queue, and the wait has 1.
    uint64_t link;
  };

  struct Lane {
    Moment free{};  ///< When the next instruction can start.
    Moment done{};  ///< When all so far have completed.
    double busy = 0;
    uint64_t head = 0, tail = 0;  ///< If they differ, the entry at the head is waiting for something.
    Entry* ring = nullptr;
  };

  /// The latest set of one flag.
  struct Flag {
    Moment raised{};
    Entry* queued = nullptr;  ///< Until it has run.
  };

  struct Core {
    Moment scalar{};
    std::array<Lane, kPipeCount> lanes;
    std::vector<Flag> flags;
    unsigned released = 0;  ///< A bit for each pipe whose wait has been answered.
    const WorkId *first = nullptr, *next = nullptr, *end = nullptr;
    const Visit* visit = nullptr;
    const uint64_t* signal = nullptr;
    uint32_t index = 0, seat = 0, place = 0;
    bool running = false;
  };

  /// A cross-core signal that has not yet passed all its waiters.
  struct Meeting {
    Moment complete{};
    int arrived = 0, passed = 0;
    bool is_complete = false;
    std::vector<Core*> waiting;
  };
  using Meetings = std::map<uint64_t, Meeting>;

  /// The physical cores that one block takes.
  struct Seat {
    BlockTrace trace;
    Meetings meetings;
    Moment free{};
    int running = 0;
  };

  /// The transfer at the head of a pipe is ready to start, or with `Pipe::All`, the core's seat is free.
  struct Event {
    double at;
    uint32_t core;
    Pipe pipe;

    bool operator<(const Event& other) const {  // The agenda has its greatest on top.
      return at != other.at ? at > other.at : std::pair(core, pipe) > std::pair(other.core, other.pipe);
    }
  };

  static Kind kind_of(const Work& work) {
    switch (work.op) {
      case Op::SetFlag: return Kind::Set;
      case Op::WaitFlag: return Kind::Wait;
      case Op::PipeBarrier: return work.pipe == Pipe::All ? Kind::FullBarrier : Kind::Barrier;
      case Op::CrossCoreSetFlag: return Kind::CrossSet;
      case Op::CrossCoreWaitFlag: return Kind::CrossWait;
      default: return work.moves_gm() ? Kind::Transfer : Kind::Run;
    }
  }

  /// Numbers the flags that the launch uses.
  uint16_t slot_of(const Work& work) {
    if (work.op != Op::SetFlag && work.op != Op::WaitFlag) return 0;
    const auto pipes = work.op == Op::SetFlag ? std::pair(work.pipe, work.peer) : std::pair(work.peer, work.pipe);
    return flag_slots_.try_emplace({pipes, work.flag_id}, flag_slots_.size()).first->second;
  }

  std::span<Core> cores_of(uint32_t seat) {
    return std::span(cores_).subspan(seat * layout_.cores_per_block(), layout_.cores_per_block());
  }
  static Lane& lane_of(Core& core, Pipe pipe) { return core.lanes[static_cast<int>(pipe)]; }
  Entry& entry_at(const Lane& lane, uint64_t position) const { return lane.ring[position & ring_mask_]; }

  static Moment later(const Moment& a, const Moment& b) {
    if constexpr (kWatched) return b.at > a.at ? b : a;
    return {std::max(a.at, b.at)};
  }

  Moment after(const Moment& start, double cycles, [[maybe_unused]] const Occurrence& because,
               [[maybe_unused]] Pipe pipe) {
    if constexpr (kWatched) return {start.at + cycles, watcher_.extend(start.cause, cycles, because, pipe)};
    return {start.at + cycles};
  }

  // Blocks.

  void begin_block(uint32_t index) {
    Seat& seat = seats_[index];
    seat.trace = std::move(waiting_blocks_.front());
    waiting_blocks_.pop_front();
    seat.meetings.clear();
    seat.running = layout_.cores_per_block();
    seat.free.at += costs_.block_start();
    for (Core& core : cores_of(index)) {
      const CoreTrace& trace = seat.trace[core.place];
      core.first = core.next = trace.steps->data();
      core.end = core.first + trace.steps->size();
      core.visit = trace.visits.data();
      core.signal = trace.signals.data();
      core.scalar = seat.free;
      for (Lane& lane : core.lanes) lane.free = lane.done = seat.free;
      core.running = true;
      woken_.push_back(&core);
      if constexpr (kWatched) watcher_.begin_core(core.index, device::core_of(begun_, core.place), trace, seat.free.at);
    }
    ++begun_;
  }

  void end_core(Core& core) {
    core.running = false;
    core.scalar = drained(core, core.scalar);
    Seat& seat = seats_[core.seat];
    seat.free = later(seat.free, core.scalar);
    if constexpr (kWatched) watcher_.end_core(core.index, core.scalar.at);
    if (--seat.running > 0) return;
    const uint32_t first_core = cores_of(core.seat)[0].index;
    if constexpr (kWatched) watcher_.end_block(first_core, seat.free.at > end_.at);
    end_ = later(end_, seat.free);
    seat.trace = {};
    ++ended_;
    agenda_.push({seat.free.at, first_core, Pipe::All});
  }

  // The scalar unit.

  /// Takes a core as far as it can go without GM or another core.
  void advance(Core& core) {
    do {
      while (core.released != 0) {
        const auto pipe = static_cast<Pipe>(std::countr_zero(core.released));
        core.released &= core.released - 1;
        drain(core, pipe);
      }
      while (core.next != core.end && issue(core)) ++core.next;
    } while (core.released != 0);
    if (core.next == core.end && core.running && is_idle(core)) end_core(core);
  }

  static bool is_idle(const Core& core) {
    return std::all_of(core.lanes.begin(), core.lanes.end(), [](const Lane& lane) { return lane.head == lane.tail; });
  }

  static Moment drained(const Core& core, Moment from) {
    for (const Lane& lane : core.lanes) from = later(later(from, lane.done), lane.free);
    return from;
  }

  /// False, with nothing done, if the time at which the instruction can be issued is not known yet.
  bool issue(Core& core) {
    const Occurrence it{core.index, static_cast<uint32_t>(core.next - core.first), *core.next};
    const Step& step = steps_[it.work];
    if (step.pipe == Pipe::S || step.pipe == Pipe::All) return run_on_scalar_unit(core, step, it);

    Lane& lane = lane_of(core, step.pipe);
    if (lane.head == lane.tail && needs_only_its_pipe(step)) {
      issue_straight_run(core, step.pipe);
      return true;
    }
    if (lane.tail - lane.head == depth_) return false;
    prepare(core, step, it);
    core.scalar = with_room_in(lane, core.scalar);
    Entry& entry = entry_at(lane, lane.tail);
    entry.issued = core.scalar;
    entry.work = it.work;
    entry.step = it.step;
    entry.link = 0;
    if (step.kind == Kind::Transfer) {
      entry.link = std::bit_cast<uint64_t>(*core.visit++);
    } else if (step.kind == Kind::Set) {
      core.flags[step.flag].queued = &entry;
    } else if (step.kind == Kind::Wait) {
      Flag& flag = core.flags[step.flag];
      entry.released = flag.raised;
      if (flag.queued != nullptr && flag.queued->link == 0) {
        flag.queued->link = lane.tail + 1;
        entry.link = 1;
      }
    } else if (step.kind == Kind::CrossSet) {
      entry.link = *core.signal++;
    }
    if (lane.head == lane.tail++ && run(core, lane, entry, step)) ++lane.head;
    return true;
  }

  static bool needs_only_its_pipe(const Step& step) { return step.kind == Kind::Run || step.kind == Kind::Barrier; }

  /// Issues and runs instructions for as long as they need only this pipe, whose queue is empty, and leaves `next` at
  /// the last. Most instructions come this way, so it works on copies that can stay in registers.
  void issue_straight_run(Core& core, Pipe pipe) {
    Lane lane = lane_of(core, pipe);
    Moment scalar = core.scalar;
    double scalar_busy = lane_of(core, Pipe::S).busy;
    const WorkId* next = core.next;
    do {
      const Occurrence it{core.index, static_cast<uint32_t>(next - core.first), *next};
      const Step& step = steps_[it.work];
      prepare(scalar, scalar_busy, step, it);
      scalar = with_room_in(lane, scalar);
      entry_at(lane, lane.tail++).issued = run_alone(lane, start_of(lane, scalar, it), step, it);
      ++next;
    } while (next != core.end && steps_[*next].pipe == pipe && needs_only_its_pipe(steps_[*next]));
    lane.head = lane.tail;
    lane_of(core, pipe) = std::move(lane);
    lane_of(core, Pipe::S).busy = scalar_busy;
    core.scalar = std::move(scalar);
    core.next = next - 1;
  }

  /// The first moment from `now` at which the queue can take another entry.
  Moment with_room_in(const Lane& lane, const Moment& now) const {
    return lane.tail < depth_ ? now : later(now, entry_at(lane, lane.tail - depth_).issued);
  }

  /// The scalar work before an instruction.
  void prepare(Moment& scalar, double& busy, const Step& step, const Occurrence& it) {
    if constexpr (kWatched) watcher_.issued(it, scalar.at);
    scalar = after(scalar, step.scalar, it, Pipe::S);
    busy += step.scalar;
  }
  void prepare(Core& core, const Step& step, const Occurrence& it) {
    prepare(core.scalar, lane_of(core, Pipe::S).busy, step, it);
  }

  void hold_scalar_unit(Core& core, const Moment& until, [[maybe_unused]] const Occurrence& it,
                        [[maybe_unused]] Stall why) {
    if constexpr (kWatched) watcher_.held(it, Pipe::S, core.scalar.at, until.at, why);
    core.scalar = later(core.scalar, until);
  }

  bool run_on_scalar_unit(Core& core, const Step& step, const Occurrence& it) {
    switch (step.kind) {
      case Kind::Set:
        prepare(core, step, it);
        core.flags[step.flag] = {after(core.scalar, step.latency, it, Pipe::S)};
        return true;
      case Kind::Wait:
        if (core.flags[step.flag].queued != nullptr) return false;
        prepare(core, step, it);
        hold_scalar_unit(core, core.flags[step.flag].raised, it, Stall::Flag);
        return true;
      case Kind::FullBarrier:
        if (!is_idle(core)) return false;
        prepare(core, step, it);
        hold_scalar_unit(core, after(drained(core, core.scalar), step.occupancy, it, Pipe::S), it, Stall::Barrier);
        return true;
      case Kind::CrossWait: return pass_meeting(core, step, it);
      default:
        prepare(core, step, it);
        if constexpr (kWatched) watcher_.ran(it, core.scalar.at, core.scalar.at);
        core.scalar = after(core.scalar, step.occupancy, it, Pipe::S);
        lane_of(core, Pipe::S).busy += step.occupancy;
        return true;
    }
  }

  // The other pipes.

  void drain(Core& core, Pipe pipe) {
    for (Lane& lane = lane_of(core, pipe); lane.head != lane.tail; ++lane.head) {
      Entry& entry = entry_at(lane, lane.head);
      if (!run(core, lane, entry, steps_[entry.work])) return;
    }
  }

  /// Runs the entry at the head of a pipe. False if it has to wait, and then something else will go on with the pipe.
  [[gnu::always_inline]] bool run(Core& core, Lane& lane, Entry& entry, const Step& step) {
    if (step.kind == Kind::Wait && entry.link != 0) return false;
    const Occurrence it{core.index, entry.step, entry.work};
    const Moment start = entry.issued = start_of(lane, entry.issued, it);
    switch (step.kind) {
      case Kind::Transfer: agenda_.push({start.at, core.index, step.pipe}); return false;
      case Kind::Set: raise(core, entry, step, after(later(start, lane.done), step.latency, it, step.pipe)); break;
      case Kind::CrossSet: arrive(core, entry, after(later(start, lane.done), step.latency, it, step.pipe)); break;
      case Kind::Wait:
        entry.issued = later(start, entry.released);
        if constexpr (kWatched) {
          watcher_.held(it, step.pipe, std::max(start.at, lane.done.at), entry.issued.at, Stall::Flag);
        }
        break;
      default: entry.issued = run_alone(lane, start, step, it); return true;
    }
    lane.free = entry.issued;
    return true;
  }

  Moment start_of(const Lane& lane, const Moment& issued, [[maybe_unused]] const Occurrence& it) {
    if constexpr (kWatched) watcher_.starved(it, std::max(lane.free.at, lane.done.at), issued.at);
    return later(lane.free, issued);
  }

  /// Of a step that needs only its pipe. Gives the moment at which it leaves the queue.
  [[gnu::always_inline]] Moment run_alone(Lane& lane, const Moment& start, const Step& step, const Occurrence& it) {
    if (step.kind == Kind::Run) {
      if constexpr (kWatched) watcher_.ran(it, start.at, lane.done.at);
      occupy(lane, start, step.occupancy, step.latency, it, step.pipe);
      return start;
    }
    lane.free = after(later(start, lane.done), step.occupancy, it, step.pipe);
    if constexpr (kWatched) {
      watcher_.held(it, step.pipe, std::max(start.at, lane.done.at), lane.free.at, Stall::Barrier);
    }
    return lane.free;
  }

  void occupy(Lane& lane, const Moment& start, double occupancy, double latency, const Occurrence& it, Pipe pipe) {
    lane.free = after(start, occupancy, it, pipe);
    const Moment done = later(lane.done, after(lane.free, latency, it, pipe));
    lane.busy += done.at - std::max(start.at, lane.done.at);
    lane.done = done;
  }

  void raise(Core& core, const Entry& set, const Step& step, const Moment& raised) {
    if (Flag& flag = core.flags[step.flag]; flag.queued == &set) flag = {raised};
    if (set.link == 0) return;
    const Lane& waiter = lane_of(core, step.peer);
    Entry& wait = entry_at(waiter, set.link - 1);
    wait.released = raised;
    wait.link = 0;
    if (waiter.head == set.link - 1) core.released |= 1U << static_cast<int>(step.peer);
  }

  // GM. L2 and HBM each serve one transfer at a time, at their whole bandwidth.

  void transfer(Core& core, Pipe pipe) {
    Lane& lane = lane_of(core, pipe);
    const Entry& entry = entry_at(lane, lane.head++);
    const Occurrence it{core.index, entry.step, entry.work};
    const auto visit = std::bit_cast<Visit>(entry.link);
    const Traffic traffic = l2_.access(works_[it.work], visit.address);
    auto [time, l2_cycles, hbm_cycles] = costs_.transfer(works_[it.work], traffic, visit.rivals);

    const double start = entry.issued.at;
    const auto serve = [&](double& free, double cycles) {
      return cycles > 0 ? (free = std::max(free, start) + cycles) - start : 0;
    };
    const double occupancy = std::max({time.occupancy, serve(l2_free_, l2_cycles), serve(hbm_free_, hbm_cycles)});
    time.shared += occupancy - time.occupancy;
    time.occupancy = occupancy;
    if constexpr (kWatched) watcher_.transferred(it, start, lane.done.at, time, traffic);
    occupy(lane, entry.issued, occupancy, time.latency, it, pipe);
    drain(core, pipe);
  }

  // Between cores.

  Meetings& meetings_of(const Core& core, const Work& work) {
    return work.between_blocks ? meetings_ : seats_[core.seat].meetings;
  }

  void arrive(Core& core, const Entry& set, const Moment& arrival) {
    const Work& work = works_[set.work];
    Meeting& meeting = meetings_of(core, work)[set.link];
    meeting.complete = later(meeting.complete, arrival);
    meeting.is_complete = ++meeting.arrived >= work.setters;
    if (meeting.is_complete) woken_.insert(woken_.end(), meeting.waiting.begin(), meeting.waiting.end());
  }

  bool pass_meeting(Core& core, const Step& step, const Occurrence& it) {
    const Work& work = works_[it.work];
    Meetings& meetings = meetings_of(core, work);
    const auto found = meetings.try_emplace(*core.signal).first;
    Meeting& meeting = found->second;
    if (!meeting.is_complete) {
      if (std::ranges::find(meeting.waiting, &core) == meeting.waiting.end()) meeting.waiting.push_back(&core);
      return false;
    }
    ++core.signal;
    prepare(core, step, it);
    hold_scalar_unit(core, meeting.complete, it, Stall::CrossCore);
    if (++meeting.passed == work.waiters) meetings.erase(found);
    return true;
  }

  Layout layout_;
  Costs costs_;
  Watcher watcher_;
  L2 l2_;
  uint64_t depth_, ring_mask_;
  std::vector<Work> works_;
  std::vector<Step> steps_;
  std::map<std::pair<std::pair<Pipe, Pipe>, int>, uint16_t> flag_slots_;

  std::vector<Seat> seats_;
  std::vector<Core> cores_;
  std::unique_ptr<Entry[]> rings_;
  std::deque<BlockTrace> waiting_blocks_;
  int begun_ = 0, ended_ = 0;
  Meetings meetings_;
  std::priority_queue<Event> agenda_;
  std::vector<Core*> woken_;
  double l2_free_ = 0, hbm_free_ = 0;
  Moment end_{};
};

}  // namespace jumar::timing
