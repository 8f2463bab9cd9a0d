/// Synchronisation. A core computes in program order, so a flag matters here only when its wait comes before its set:
/// the pipe's instructions are then held back until the set arrives, if it ever does.
#include <algorithm>
#include <utility>

#include "device/block.h"

namespace jumar::device {
namespace {

/// A pipe's queue is finite (32 entries for MTE1 and M), and the scalar unit stalls on a full one. The bound is
/// generous, since the other depths are not documented.
constexpr size_t kQueueDepth = 1024;

bool is_pipe(int64_t field) { return field >= 0 && field < kPipeCount; }

Instruction like(const Instruction& model, Op op, int64_t first, int64_t second = 0, int64_t third = 0) {
  return {.op = op,
          .fields = {first, second, third},
          .site = model.site,
          .trips = model.trips,
          .scalar_ops = model.scalar_ops,
          .branches = model.branches};
}

Instruction placed(const SetPlace& place) { return {.site = place.site, .trips = place.trips}; }

Channel channel_of(const Instruction& set, CoreKind kind) {
  const bool cube = kind == CoreKind::Cube;
  if (set.fields[cross::kId] == kSyncAllId) return Channel::AllCores;
  switch (set.choice<CrossCoreMode>(cross::kMode)) {
    case CrossCoreMode::SameKind: return cube ? Channel::AllCubes : Channel::AllVectors;
    case CrossCoreMode::VectorPair: return Channel::VectorPair;
    case CrossCoreMode::Block: break;
  }
  return cube ? Channel::CubeToVectors : Channel::VectorsToCube;
}

struct Parties {
  int setters, waiters;
};

Parties parties_of(Channel channel, const LaunchView& launch) {
  const int cubes = launch.shape.cube ? 1 : 0;
  const int vectors = launch.shape.vectors;
  const auto meeting = [](int cores) { return Parties{cores, cores}; };
  switch (channel) {
    case Channel::AllCubes: return meeting(cubes * launch.blocks);
    case Channel::AllVectors: return meeting(vectors * launch.blocks);
    case Channel::AllCores: return meeting((cubes + vectors) * launch.blocks);
    case Channel::VectorPair: return meeting(vectors);
    case Channel::CubeToVectors: return {cubes, vectors};
    case Channel::VectorsToCube: break;
  }
  return {vectors, cubes};
}

}  // namespace

void RunningCore::synchronize(const Instruction& instruction) {
  switch (instruction.op) {
    case Op::SetFlag:
    case Op::WaitFlag: return issue_flag(instruction);
    case Op::PipeBarrier:
      if (!is_pipe(instruction.fields[barrier::kPipe])) return drain_pipes(instruction);
      if (const auto pipe = instruction.choice<Pipe>(barrier::kPipe);
          pipe != Pipe::S && pipes_of(view_.id.kind).contains(pipe)) {
        enqueue(pipe, instruction, 0);
      }
      return;
    case Op::SyncAll: return sync_all(instruction);
    default: return issue_cross_flag(instruction);
  }
}

void RunningCore::issue_flag(const Instruction& instruction) {
  const int64_t from_field = instruction.fields[flag::kFrom], to_field = instruction.fields[flag::kTo];
  if (!is_pipe(from_field) || !is_pipe(to_field)) {
    publish(&Observer::flag_fault, instruction, FlagFault{FlagFault::IllegalPipes});
    return drain_pipes(instruction);
  }
  const auto from = static_cast<Pipe>(from_field), to = static_cast<Pipe>(to_field);
  if (view_.id.kind == CoreKind::Cube && (from == Pipe::V || to == Pipe::V)) return;
  if (from == Pipe::V && to == Pipe::V) {  // The vendor's library turns this pair into a barrier.
    return enqueue(Pipe::V, like(instruction, Op::PipeBarrier, from_field), 0);
  }
  // An illegal flag is reported, and then works as meant, so that it is the only fault reported.
  // The vendor's table of flags gives a cube core none with S, but its own samples join S with MTE2 and MTE3 there.
  const bool is_undocumented =
      Pipes{from, to} == Pipes{Pipe::S, Pipe::MTE2} || Pipes{from, to} == Pipes{Pipe::S, Pipe::MTE3};
  if (!has_flags(view_.id.kind, from, to) && !is_undocumented)
    publish(&Observer::flag_fault, instruction, FlagFault{FlagFault::IllegalPipes});
  const Pipe pipe = instruction.op == Op::SetFlag ? from : to;
  const int64_t id = instruction.fields[flag::kId];
  if (id >= 0 && id < kEventIds) [[likely]] {
    return enqueue(pipe, instruction, 0);
  }
  publish(&Observer::flag_fault, instruction, FlagFault{FlagFault::IllegalId});
  enqueue(pipe, like(instruction, instruction.op, from_field, to_field, id & (kEventIds - 1)), 0);
}

void RunningCore::issue_cross_flag(const Instruction& instruction) {
  spin_.reset();
  const int64_t id = instruction.fields[cross::kId] & (kCrossCoreIds - 1);
  if (id != instruction.fields[cross::kId])
    publish(&Observer::flag_fault, instruction, FlagFault{FlagFault::IllegalId});
  if (instruction.op == Op::CrossCoreWaitFlag) {
    const Instruction wait = like(instruction, instruction.op, id);
    return wait_cross_flag(wait, wait);
  }
  const int64_t mode = instruction.fields[cross::kMode];
  if (mode < 0 || mode > static_cast<int>(CrossCoreMode::Block) ||
      (mode == static_cast<int>(CrossCoreMode::VectorPair) && view_.id.kind == CoreKind::Cube)) {
    return publish(&Observer::flag_fault, instruction, FlagFault{FlagFault::IllegalMode});
  }
  Pipe pipe = is_pipe(instruction.fields[cross::kPipe]) ? instruction.choice<Pipe>(cross::kPipe) : Pipe::S;
  if (pipe == Pipe::S || !pipes_of(view_.id.kind).contains(pipe)) {
    publish(&Observer::flag_fault, instruction, FlagFault{FlagFault::IllegalPipes});
    drain_pipes(instruction);
    pipe = Pipe::MTE3;
  }
  enqueue(pipe, like(instruction, instruction.op, id, static_cast<int>(pipe), mode), 0);
}

void RunningCore::sync_all(const Instruction& instruction) {
  spin_.reset();
  drain_pipes(instruction);
  const int id = instruction.fields[sync_all::kVectorOnly] != 0 ? kSyncKindId : kSyncAllId;
  const Instruction place = placed({instruction.site, instruction.trips});  // The barrier had the scalar work.
  set_cross_flag(
      like(place, Op::CrossCoreSetFlag, id, static_cast<int>(Pipe::MTE3), static_cast<int>(CrossCoreMode::SameKind)));
  wait_cross_flag(like(place, Op::CrossCoreWaitFlag, id), instruction);
}

void RunningCore::drain_pipes(const Instruction& barrier) {
  if (held_count_ > 0) suspend(Status::Hung);
  if (barrier.op == Op::PipeBarrier && barrier.fields[barrier::kPipe] == static_cast<int>(Pipe::All)) {
    return publish(&Observer::control, Control{barrier});
  }
  publish(&Observer::control, Control{like(barrier, Op::PipeBarrier, static_cast<int>(Pipe::All))});
}

void RunningCore::enqueue(Pipe pipe, const Instruction& instruction, uint64_t undefined) {
  std::deque<Held>& queue = held_[static_cast<int>(pipe)];
  if (queue.empty() && perform(pipe, instruction, modes_, undefined)) {
    if (held_count_ > 0 && instruction.op == Op::SetFlag) release_held();
    return;
  }
  queue.push_back({instruction, modes_, undefined, held_order_++});
  ++held_count_;
  // Every set is issued by the scalar unit, so once that stalls nothing can release it.
  if (pipe == Pipe::S || queue.size() > kQueueDepth) suspend(Status::Hung);
}

void RunningCore::release_held() {
  for (bool released = true; released;) {
    released = false;
    for (int pipe = 0; pipe < kPipeCount; ++pipe) {
      for (std::deque<Held>& queue = held_[pipe]; !queue.empty(); queue.pop_front(), --held_count_) {
        const Held& next = queue.front();
        if (!perform(static_cast<Pipe>(pipe), next.instruction, next.modes, next.undefined)) break;
        released = true;
      }
    }
  }
}

RunningCore::Flag& RunningCore::flag_of(const Instruction& instruction) {
  const auto& fields = instruction.fields;
  const int index = (fields[flag::kFrom] * kPipeCount + fields[flag::kTo]) * kEventIds + fields[flag::kId];
  if (!std::exchange(flags_[index].used, true)) used_flags_.push_back(index);
  return flags_[index];
}

template <typename Visit>
void RunningCore::for_each_set_flag(Visit visit) const {
  for (const int index : used_flags_) {
    const Flag& flag = flags_[index];
    const int pipes = index / kEventIds;
    if (flag.last)
      visit(flag, like(placed(*flag.last), Op::SetFlag, pipes / kPipeCount, pipes % kPipeCount, index % kEventIds));
  }
}

/// Runs the instruction at the head of its pipe. False if it is a wait whose flag is not set.
bool RunningCore::perform(Pipe pipe, const Instruction& instruction, const Modes& modes, uint64_t undefined) {
  switch (instruction.op) {
    case Op::SetFlag: {
      Flag& flag = flag_of(instruction);
      if (flag.sets++ > 0) {
        flag.faulted = true;
        const Instruction earlier = placed(*flag.last);
        publish(&Observer::flag_fault, instruction, FlagFault{FlagFault::SetTwice, &earlier});
      }
      flag.last = {instruction.site, instruction.trips};
      break;
    }
    case Op::WaitFlag: {
      Flag& flag = flag_of(instruction);
      if (flag.sets == 0) return false;
      --flag.sets;
      break;
    }
    case Op::PipeBarrier: break;
    case Op::CrossCoreSetFlag: set_cross_flag(instruction); return true;
    default: execute(instruction, pipe, modes, undefined); return true;
  }
  publish(&Observer::control, Control{instruction});
  return true;
}

void RunningCore::set_cross_flag(const Instruction& instruction) {
  const int id = instruction.fields[cross::kId];
  const Channel channel = channel_of(instruction, view_.id.kind);
  const bool global = is_global(channel);
  if (global && shared_->launch.parallel) suspend(Status::WantsPeers);

  const auto last = std::find_if(last_cross_sets_.begin(), last_cross_sets_.end(),
                                 [&](const Instruction& set) { return set.fields[cross::kId] == id; });
  (last == last_cross_sets_.end() ? last_cross_sets_.emplace_back() : *last) = instruction;

  const auto [setters, waiters] = parties_of(channel, shared_->launch);
  const Signal signal{signal_id(channel, id, cross_sets_[static_cast<int>(channel)][id]++), waiters, global, setters};
  publish(&Observer::control, Control{instruction, signal});

  Arrivals& arrivals = global ? shared_->arrivals : block_.arrivals;
  int64_t ahead = 0;
  if (arrivals.arrive(signal.id, setters)) {
    Block* const own = &block_;
    for (Block* block : global ? std::span<Block* const>(shared_->live_blocks) : std::span(&own, 1)) {
      for (RunningCore* core : block->cores()) {
        if (!raises(channel, core->id().kind)) continue;
        core->counters_[id].raise({signal, {instruction.site, instruction.trips}});
        ahead = std::max(ahead, core->counters_[id].value());
      }
    }
  }
  if (arrivals.size() > kMaxSetsAhead) ahead = arrivals.size();
  if (ahead > kCrossCoreCounterMax) {
    publish(&Observer::flag_fault, instruction, FlagFault{FlagFault::CounterOverflow, nullptr, ahead});
  }
  if (ahead > kMaxSetsAhead) suspend(Status::Stopped);
}

void RunningCore::wait_cross_flag(const Instruction& instruction, const Instruction& shown) {
  Counter<Unit>& counter = counters_[instruction.fields[cross::kId]];
  if (counter.value() == 0) {
    cross_wait_ = shown;
    awaited_counter_ = instruction.fields[cross::kId];
    suspend(Status::Waiting);
  }
  publish(&Observer::control, Control{instruction, counter.take().signal});
}

void RunningCore::send(Site site, Pipe pipe, int subblock, const Mail& mail) {
  if (unwinding()) return;
  spin_.reset();
  if (!held_[static_cast<int>(pipe)].empty()) suspend(Status::Hung);
  const Instruction set = like({.site = site}, Op::CrossCoreSetFlag, kMailId, static_cast<int>(pipe),
                               static_cast<int>(CrossCoreMode::Block));
  const Signal signal{signal_id(channel_of(set, view_.id.kind), kMailId, block_.mail_sent++), 1, false, 1};
  publish(&Observer::control, Control{set, signal});
  for (RunningCore* core : block_.cores()) {
    if (core->id().kind == view_.id.kind || (view_.id.kind == CoreKind::Cube && core->id().subblock != subblock))
      continue;
    core->counters_[kMailId].raise({signal, {site}});
    core->inbox_.push_back(mail);
  }
}

Core::Mail RunningCore::receive(Site site) {
  if (unwinding()) return nullptr;
  spin_.reset();
  const Instruction wait = like({.site = site}, Op::CrossCoreWaitFlag, kMailId);
  wait_cross_flag(wait, wait);
  Mail mail = std::move(inbox_.front());
  inbox_.pop_front();
  return mail;
}

void RunningCore::end_flags() {
  if (held_count_ > 0) suspend(Status::Hung);
  for_each_set_flag([&](const Flag& flag, const Instruction& set) {
    if (flag.sets > 0 && !flag.faulted) publish(&Observer::flag_fault, set, FlagFault{FlagFault::LeftSet});
  });
}

void RunningCore::report_unused_counters() {
  for (int id = 0; id < kCrossCoreIds; ++id) {
    if (counters_[id].value() == 0) continue;
    publish(&Observer::flag_fault, like(placed(counters_[id].newest().set), Op::CrossCoreSetFlag, id),
            FlagFault{FlagFault::CounterLeft, nullptr, counters_[id].value()});
  }
}

CoreState RunningCore::state() const {
  CoreState state{.id = view_.id, .finished = status_ == Status::Finished, .last_sets = last_cross_sets_};
  std::vector<const Held*> waits;
  for (const std::deque<Held>& queue : held_) {
    if (!queue.empty()) waits.push_back(&queue.front());
    for (const Held& held : queue) {
      const Op op = held.instruction.op;
      if (op == Op::SetFlag || op == Op::CrossCoreSetFlag) state.held_sets.push_back(held.instruction);
    }
  }
  std::sort(waits.begin(), waits.end(), [](const Held* a, const Held* b) { return a->order < b->order; });
  for (const Held* wait : waits) state.pipe_waits.push_back(wait->instruction);
  for_each_set_flag([&](const Flag& flag, const Instruction& set) {
    state.last_sets.push_back(set);
    if (flag.sets > 0) state.unclaimed.push_back(set);
  });
  if (status_ == Status::Waiting) state.cross_wait = cross_wait_;
  return state;
}

}  // namespace jumar::device
