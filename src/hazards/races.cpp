#include "hazards/races.h"

namespace jumar::hazards {
namespace {

using namespace device;

bool orders_itself(const Instruction& mmad) {
  return (mmad.fields[mmad::kM] / kFractalRows) * (mmad.fields[mmad::kN] / kFractalRows) >= kMmadSelfOrderingFractals;
}

void fill(Touch& touch, Time time, const CoreView& core, const Execution& execution) {
  touch.time = time;
  touch.site = execution.instruction.site;
  touch.trips = execution.instruction.trips;
  touch.block = core.id.block;
  touch.core = index_of(core.id);
  touch.pipe = execution.pipe;
}

}  // namespace

inline Touch& RaceChecker::Uses::add(Pipe pipe, Time time, const Span& span) {
  pipes.insert(pipe);
  newest[static_cast<int>(pipe)] = time;
  return by_pipe[static_cast<int>(pipe)].add(span);
}

template <typename Counts>
bool RaceChecker::Uses::plainly_avoid(std::span<const Span> spans, const Clock& clock, Counts counts) const {
  for (const Pipe pipe : pipes) {
    const int lane = static_cast<int>(pipe);
    if (newest[lane] > clock[lane] && !by_pipe[lane].plainly_avoids(spans, clock[lane], counts)) return false;
  }
  return true;
}

RaceChecker::RaceChecker(const LaunchView& launch) : launch_(launch), blocks_(launch.slots), gm_(launch) {}

void RaceChecker::CoreRecord::forget_local_uses() {
  for (auto* memories : {&reads, &writes}) {
    for (Uses& uses : *memories) {
      for (const Pipe pipe : uses.pipes) uses.by_pipe[static_cast<int>(pipe)].clear();
      uses.pipes = {};
    }
  }
}

void RaceChecker::begin_block(const BlockView& block) {
  std::unique_ptr<BlockRecord>& record = blocks_[block.slot];
  if (!record) record = std::make_unique<BlockRecord>();
  record->signals.clear();
  for (int index = launch_.shape.cube ? 0 : 1; index <= launch_.shape.vectors; ++index) {
    record->cores[index].order.begin(core_of(block.block, index));
    record->cores[index].forget_local_uses();
  }
}

/// Most instructions are vector ones, which touch only UB and are plainly clear of all that is still under way.
[[gnu::flatten]] void RaceChecker::execute(const CoreView& core, const Execution& execution) {
  if (execution.pipe != Pipe::V || execution.strayed != 0 || device::uses_registers(execution.instruction)) {
    return examine(core, execution);
  }
  CoreRecord& record = blocks_[core.slot]->cores[index_of(core.id)];
  Uses &reads = record.reads[static_cast<int>(Mem::UB)], &writes = record.writes[static_cast<int>(Mem::UB)];
  const Clock& clock = record.order.clock(Pipe::V);
  const auto is_written = [](const Span& span) { return span.access != Access::Read; };
  if (!writes.plainly_avoid(execution.footprint, clock, [](const Span&) { return true; }) ||
      !reads.plainly_avoid(execution.footprint, clock, is_written)) {
    return examine(core, execution);
  }
  const Time time = record.order.issue(Pipe::V);
  for (const Span& span : execution.footprint) {
    fill((is_written(span) ? writes : reads).add(Pipe::V, time, span), time, core, execution);
  }
}

void RaceChecker::examine(const CoreView& core, const Execution& execution) {
  const Instruction& instruction = execution.instruction;
  const Pipe pipe = execution.pipe;
  CoreRecord& record = blocks_[core.slot]->cores[index_of(core.id)];
  // An Mmad this large neither overtakes nor is overtaken: it is as good as a barrier on both sides.
  const bool large_mmad = pipe == Pipe::M && orders_itself(instruction);
  if (large_mmad) record.order.barrier(pipe);
  if (instruction.op == Op::GetValue && !reads_scalars_.load(std::memory_order_relaxed)) reads_scalars_ = true;
  const UnitFlag unit_flag = core.id.kind == CoreKind::Cube ? unit_flag_of(instruction) : UnitFlag::Off;
  const auto on_units = [&](auto action) {
    for (const Span& span : execution.footprint) {
      if (instruction.operands[span.operand].mem != Mem::L0C) continue;
      for (uint64_t at = span.address, run = 0; run < span.count; ++run, at += span.stride) {
        (record.order.*action)(pipe, at, at + span.bytes);
      }
    }
  };
  if (unit_flag != UnitFlag::Off) on_units(&CoreOrder::take_units);

  const Time time = record.order.issue(pipe);
  const Clock& clock = record.order.clock(pipe);
  const auto touch_of = [&](const Span& span) {
    Touch touch{span};
    fill(touch, time, core, execution);
    return touch;
  };
  const auto check_local = [&](const Span& span, Mem mem, Uses& uses) {
    for (const Pipe other : uses.pipes) {
      const int lane = static_cast<int>(other);
      if (uses.newest[lane] <= clock[lane] || (other == Pipe::S && pipe == Pipe::S)) continue;
      if (const Touch* earlier = uses.by_pipe[lane].newest_conflict(span, clock[lane])) [[unlikely]] {
        report(launch_, {Conflict::Race, mem, *earlier, touch_of(span)}, core.findings);
      }
    }
  };
  // An operand that has left its buffer is reported already, and would only race with its neighbours.
  const auto for_each_span = [&](auto visit) {
    for (const Span& span : execution.footprint) {
      if ((execution.strayed >> span.operand & 1) != 0) continue;
      visit(span, instruction.operands[span.operand].mem, span.access != Access::Read);
    }
  };
  for_each_span([&](const Span& span, Mem mem, bool writes) {
    if (mem == Mem::GM) return gm_.check(core, execution, touch_of(span), record.order);
    check_local(span, mem, record.writes[static_cast<int>(mem)]);
    if (writes) check_local(span, mem, record.reads[static_cast<int>(mem)]);
  });
  for_each_span([&](const Span& span, Mem mem, bool writes) {
    if (mem == Mem::GM) return gm_.record(core, execution, touch_of(span), record.order);
    // The scalar unit has its value before it issues anything more, and hand-written kernels count on that.
    if (pipe == Pipe::S && !writes && launch_.program.language() == Language::AscendC) return;
    Uses& uses = (writes ? record.writes : record.reads)[static_cast<int>(mem)];
    fill(uses.add(pipe, time, span), time, core, execution);
  });
  if (unit_flag == UnitFlag::Pass) on_units(&CoreOrder::pass_units);
  // A cube core has no flags from S: there, issuing is all that orders later work after a scalar access.
  if (large_mmad || (pipe == Pipe::S && core.id.kind == CoreKind::Cube)) record.order.barrier(pipe);
}

void RaceChecker::control(const CoreView& core, const Control& control) {
  const Instruction& instruction = control.instruction;
  BlockRecord& block = *blocks_[core.slot];
  CoreRecord& record = block.cores[index_of(core.id)];
  Signals& signals = control.signal.global ? global_signals_ : block.signals;
  switch (instruction.op) {
    case Op::SetFlag: return record.order.set_flag(instruction);
    case Op::WaitFlag: return record.order.wait_flag(instruction);
    case Op::PipeBarrier:
      if (instruction.choice<Pipe>(barrier::kPipe) == Pipe::All) record.forget_local_uses();
      return record.order.barrier(instruction.choice<Pipe>(barrier::kPipe));
    case Op::CrossCoreSetFlag:
      gm_.settle(core);
      return record.order.set_cross_flag(instruction.choice<Pipe>(cross::kPipe), control.signal, signals);
    case Op::CrossCoreWaitFlag: return record.order.wait_cross_flag(control.signal, signals);
    case Op::CleanDataCache: gm_.clean_cache(core); return record.order.clean_cache();
    default: return;
  }
}

}  // namespace jumar::hazards
