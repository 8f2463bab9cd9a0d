#include "hazards/order.h"

#include <algorithm>

namespace jumar::hazards {
namespace {

constexpr int kScalarLane = static_cast<int>(Pipe::S);
constexpr uint64_t kUnitBytes = 512;

void join(Clock& into, const Clock& from) {
  for (int lane = 0; lane < kLanes; ++lane) into[lane] = std::max(into[lane], from[lane]);
}

auto position_of(auto& knowledge, int key) {
  return std::partition_point(knowledge.begin(), knowledge.end(), [&](const auto& entry) { return entry.first < key; });
}

void join(Knowledge& into, int key, const Clock& clock) {
  const auto at = position_of(into, key);
  if (at != into.end() && at->first == key) return join(at->second, clock);
  into.emplace(at, key, clock);
}

void join(Knowledge& into, const View& view) {
  if (view.others) {
    for (const auto& [key, clock] : *view.others) join(into, key, clock);
  }
  join(into, view.key, view.own);
}

}  // namespace

Time View::of(int core_key, int lane) const {
  if (core_key == key) return own[lane];
  if (!others) return 0;
  const auto at = position_of(*others, core_key);
  return at != others->end() && at->first == core_key ? at->second[lane] : 0;
}

void CoreOrder::begin(const device::CoreId& id) {
  key_ = key_of(id.block, device::index_of(id));
  now_ = 0;
  issued_ = {};
  clocks_ = {};
  others_.reset();
  units_.clear();
  if (!flags_) flags_ = std::make_unique_for_overwrite<Clock[]>(size_t{kPipeCount} * kPipeCount * kEventIds);
}

Clock CoreOrder::released_by(Pipe pipe) const {
  Clock released = clock(pipe);
  released[static_cast<int>(pipe)] = issued_[static_cast<int>(pipe)];
  return released;
}

Clock& CoreOrder::flag_of(const Instruction& instruction) {
  const auto& fields = instruction.fields;
  return flags_[(fields[flag::kFrom] * kPipeCount + fields[flag::kTo]) * kEventIds + fields[flag::kId]];
}

/// Every later instruction is issued by the scalar unit, so what it knows, all pipes know.
void CoreOrder::learn_on_scalar_unit(const Clock& clock) {
  for (Clock& of_pipe : clocks_) join(of_pipe, clock);
}

void CoreOrder::barrier(Pipe pipe) {
  if (pipe == Pipe::All || pipe == Pipe::S)
    return learn_on_scalar_unit(pipe == Pipe::All ? issued_ : released_by(pipe));
  const int lane = static_cast<int>(pipe);
  clocks_[lane][lane] = issued_[lane];
}

void CoreOrder::set_flag(const Instruction& set) { flag_of(set) = released_by(set.choice<Pipe>(flag::kFrom)); }

void CoreOrder::wait_flag(const Instruction& wait) {
  const int64_t to = wait.fields[flag::kTo];
  if (to == kScalarLane) return learn_on_scalar_unit(flag_of(wait));
  join(clocks_[to], flag_of(wait));
}

void CoreOrder::set_cross_flag(Pipe pipe, const device::Signal& signal, Signals& signals) const {
  if (signal.waiters == 0) return;
  View released{key_, released_by(pipe), others_};
  // No cross-core flag can be set from S. Its earlier reads are done; its stores also need the cache lane.
  released.own[kScalarLane] = issued_[kScalarLane];
  join(signals[signal.id].knowledge, released);
}

void CoreOrder::wait_cross_flag(const device::Signal& signal, Signals& signals) {
  PendingSignal& pending = signals.at(signal.id);
  learn(pending.knowledge);
  if (++pending.waits == signal.waiters) signals.erase(signal.id);
}

void CoreOrder::take_units(Pipe pipe, uint64_t begin, uint64_t end) {
  for (uint64_t i = begin / kUnitBytes; i * kUnitBytes < end && i < units_.size(); ++i) {
    if (units_[i].pipe != pipe) join(clocks_[static_cast<int>(pipe)], units_[i].clock);
  }
}

void CoreOrder::pass_units(Pipe pipe, uint64_t begin, uint64_t end) {
  const uint64_t last = (end + kUnitBytes - 1) / kUnitBytes;
  units_.resize(std::max(units_.size(), last));
  std::fill(units_.data() + begin / kUnitBytes, units_.data() + last, Unit{pipe, released_by(pipe)});
}

void CoreOrder::clean_cache() {
  Clock cleaned{};
  cleaned[kScalarLane] = cleaned[kCacheLane] = issued_[kScalarLane];
  learn_on_scalar_unit(cleaned);
}

void CoreOrder::learn(const View& view) {
  Knowledge knowledge;
  join(knowledge, view);
  learn(knowledge);
}

void CoreOrder::learn(const Knowledge& knowledge) {
  auto others = others_ ? std::make_shared<Knowledge>(*others_) : std::make_shared<Knowledge>();
  for (const auto& [key, clock] : knowledge) {
    if (key == key_) {
      learn_on_scalar_unit(clock);
    } else {
      join(*others, key, clock);
    }
  }
  others_ = std::move(others);
}

}  // namespace jumar::hazards
