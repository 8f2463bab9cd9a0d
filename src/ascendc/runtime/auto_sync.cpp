#include "ascendc/runtime/auto_sync.h"

#include <algorithm>

#include "ascendc/runtime/run.h"

namespace jumar::ascendc {
namespace {

constexpr Pipe kQueuedPipes[] = {Pipe::V, Pipe::MTE2, Pipe::MTE3};

}  // namespace

void AutoSync::before(const Instruction& instruction) {
  ++time_;
  switch (instruction.op) {
    case Op::SetFlag:
    case Op::WaitFlag: return note_flag(instruction);
    case Op::SyncAll: return forget_all();
    case Op::PipeBarrier:
      if (instruction.choice<Pipe>(barrier::kPipe) == Pipe::All) forget_all();
      if (instruction.choice<Pipe>(barrier::kPipe) == Pipe::V) pair(Pipe::V, Pipe::V).unordered.clear();
      return;
    default: break;
  }
  if (spec_of(instruction.op).operands.empty()) return;
  const std::optional<Pipe> pipe = pipe_of(instruction.op, instruction.operands[0].mem, instruction.operands[1].mem);
  if (!pipe || !pipes_of(CoreKind::Vector).contains(*pipe)) return;

  find_stretches(instruction, *pipe);
  if (*pipe == Pipe::S) {
    for (const Pipe other : kQueuedPipes) order(other, Pipe::S, instruction.site);
    for (const Pipe other : kQueuedPipes) record(Pipe::S, other);
    return;
  }
  order(Pipe::S, *pipe, instruction.site);
  record(*pipe, Pipe::S);
  if (*pipe != Pipe::V) return;
  order(Pipe::V, Pipe::V, instruction.site);
  record(Pipe::V, Pipe::V);
}

void AutoSync::note_flag(const Instruction& instruction) {
  const auto from = instruction.choice<Pipe>(flag::kFrom);
  const auto to = instruction.choice<Pipe>(flag::kTo);
  if (from >= Pipe::All || to >= Pipe::All) return;
  Pair& pipes = pair(from, to);
  uint64_t& set_at = pipes.set_at[static_cast<uint64_t>(instruction.fields[flag::kId]) % kEventIds];
  if (instruction.op == Op::SetFlag) {
    set_at = time_;
    return;
  }
  std::erase_if(pipes.unordered, [&](const Stretch& stretch) { return stretch.time < set_at; });
  set_at = 0;
}

void AutoSync::forget_all() {
  for (auto& row : pairs_) {
    for (Pair& pipes : row) pipes.unordered.clear();
  }
}

void AutoSync::find_stretches(const Instruction& instruction, Pipe pipe) {
  stretches_.clear();
  const auto add = [&](const Operand& operand, uint64_t begin, uint64_t end, bool written) {
    stretches_.push_back({operand.mem, written, operand.buffer_begin, begin, end, 0});
  };
  if (pipe == Pipe::S) {
    const Operand& element = instruction.operands[0];
    return add(element, element.address, element.address + size_of(element.dtype), instruction.op == Op::SetValue);
  }
  violations_.clear();
  device::validate(instruction, CoreKind::Vector, violations_);
  if (!std::ranges::all_of(violations_, &device::Violation::executable)) return;
  device::footprint(instruction, spans_);
  for (size_t i = 0; i < spans_.size(); ++i) {
    const device::Span& span = spans_[i];
    if (i > 0 && spans_[i - 1].operand == span.operand && spans_[i - 1].access == span.access) {
      stretches_.back().begin = std::min(stretches_.back().begin, span.address);
      stretches_.back().end = std::max(stretches_.back().end, span.end());
    } else {
      add(instruction.operands[span.operand], span.address, span.end(), span.access != Access::Read);
    }
  }
  if (device::is_indirect(instruction.op)) {
    const Operand& source = instruction.operands[1];
    add(source, source.buffer_begin, source.buffer_end != 0 ? source.buffer_end : UINT64_MAX, false);
  }
}

void AutoSync::order(Pipe from, Pipe to, Site site) {
  const Pair& pipes = pair(from, to);
  const auto conflicts = [&](const Stretch& earlier) {
    return std::ranges::any_of(stretches_, [&](const Stretch& now) {
      return now.mem == earlier.mem && (now.written || earlier.written) && now.begin < earlier.end &&
             earlier.begin < now.end;
    });
  };
  if (std::ranges::none_of(pipes.unordered, conflicts)) return;
  if (from == to) return run_.barrier(site, from);

  // The vendor keeps the last id for this. Should the kernel hold it all the same, take one that is clear.
  int id = kEventIds - 1;
  while (id > 0 && pipes.set_at[id] != 0) --id;
  run_.set_flag(site, from, to, id);
  run_.wait_flag(site, from, to, id);
}

void AutoSync::record(Pipe from, Pipe to) {
  std::vector<Stretch>& unordered = pair(from, to).unordered;
  for (const Stretch& now : stretches_) {
    auto known = std::ranges::find_if(unordered, [&](const Stretch& earlier) {
      return earlier.buffer == now.buffer && earlier.mem == now.mem && earlier.written == now.written;
    });
    if (known == unordered.end()) known = unordered.insert(known, now);
    known->begin = std::min(known->begin, now.begin);
    known->end = std::max(known->end, now.end);
    known->time = time_;
  }
}

}  // namespace jumar::ascendc
