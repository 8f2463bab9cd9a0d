#include "timing/work.h"

#include <algorithm>
#include <bit>

#include "device/semantics/lanes.h"
#include "device/semantics/shapes.h"
#include "timing/banks.h"

namespace jumar::timing {
namespace {

Work start_work(const Instruction& instruction, CoreKind core) {
  return {.site = instruction.site,
          .scalar_ops = instruction.scalar_ops,
          .branches = instruction.branches,
          .op = instruction.op,
          .core = core};
}

int flops_per_lane(Op op) {
  if (op == Op::MulAddDst || op == Op::Axpy) return 2;
  const Form form = spec_of(op).form;
  return form == Form::Binary || form == Form::WithScalar || form == Form::Unary || form == Form::WholeReduce ||
         form == Form::BlockReduce;
}

int count_lanes(device::LaneMask mask) {
  return std::popcount(static_cast<uint64_t>(mask)) + std::popcount(static_cast<uint64_t>(mask >> 64));
}

void add_lanes(const Instruction& instruction, Work& work) {
  const device::Lanes lanes = device::lanes_of(instruction);
  if (lanes.repeats == 0) return;
  work.repeats = lanes.repeats;
  work.elements = (lanes.repeats - 1) * count_lanes(lanes.mask) + count_lanes(lanes.last_mask);
  if (spec_of(instruction.op).form == Form::GatherMask) {
    const device::GatherPattern pattern(instruction);
    work.elements = pattern.repeats * pattern.elements;
    work.repeats = pattern.repeats * ceil_div(pattern.elements, lanes.per_repeat);
  }
  work.bytes = work.elements * (kRepeatBytes / lanes.per_repeat);
  work.flops = work.elements * flops_per_lane(instruction.op);
  const Conflicts conflicts = conflicts_of(lanes, Placement(instruction));
  work.group_conflicts = conflicts.in_groups;
  work.bank_conflicts = conflicts.in_banks;
}

void add_product(const Instruction& instruction, Work& work) {
  const device::MmadShape shape(instruction);
  work.repeats =
      ceil_div(shape.m, kFractalRows) * ceil_div(shape.n, kFractalRows) * ceil_div(shape.a.line_bytes, kBlockBytes);
  work.flops = 2 * shape.m * shape.n * shape.k;
  work.hf32 = instruction.choice<Hf32>(mmad::kHf32) != Hf32::Off;
}

/// The bytes that the instruction writes, or for a transfer those that it touches in GM.
void add_bytes(const Instruction& instruction, const Operand* gm, Work& work) {
  thread_local device::Footprint spans;
  device::footprint(instruction, spans);
  const int64_t operand = gm != nullptr ? gm - instruction.operands.data() : 0;
  std::erase_if(spans, [&](const device::Span& span) { return span.operand != operand; });
  for (const device::Span& span : spans) work.bytes += int64_t{span.bytes} * span.count;
  if (gm == nullptr || spans.empty()) return;

  const device::Span& first = spans.front();
  work.rows = {.offset = static_cast<int64_t>(first.address - gm->address),
               .bytes = first.bytes,
               .count = first.count,
               .stride = static_cast<int64_t>(first.stride),
               .layers = std::ssize(spans),
               .layer_stride = spans.size() > 1 ? static_cast<int64_t>(spans[1].address - first.address) : 0};
  work.bypasses_l2 = gm->bypasses_l2;
  for (const device::Span& span : spans) {
    // Rows come back to the same place in a line, so one period of them stands for all.
    const uint32_t period = kL2LineBytes >> std::countr_zero(span.stride | kL2LineBytes);
    for (uint32_t row = 0; row < std::min(period, span.count); ++row) {
      const int64_t alike = ceil_div(span.count - row, period);
      const auto start = static_cast<int64_t>((span.address + row * span.stride) % kL2LineBytes);
      const int64_t lines = ceil_div(start + span.bytes, kL2LineBytes);
      work.lines += alike * lines;
      work.straddled_lines += alike * (lines - ceil_div(span.bytes, kL2LineBytes));
      work.unaligned_rows += start % kBlockBytes != 0 ? alike : 0;
    }
  }
}

/// A vector instruction that does not go lane by lane.
void add_records(const Instruction& instruction, Work& work) {
  add_bytes(instruction, nullptr, work);
  const bool sorts = spec_of(instruction.op).cost == CostClass::VectorSort;
  work.elements = work.bytes / (sorts ? kSortRecordBytes : size_of(work.dtype));
  work.repeats = ceil_div(work.bytes, kRepeatBytes);
}

}  // namespace

Work work_of(const Instruction& instruction, const Circumstances& circumstances) {
  const OpSpec& spec = spec_of(instruction.op);
  Work work = start_work(instruction, circumstances.core);
  work.pipe = circumstances.pipe;
  work.atomic = circumstances.atomic;
  work.misses_cache = circumstances.misses_cache;
  work.dtype = instruction.dtype();
  work.dst = instruction.operands[0].mem;
  work.src = spec.operands.size() > 1 ? instruction.operands[1].mem : work.dst;
  if (work.pipe == Pipe::M) {
    add_product(instruction, work);
  } else if (work.pipe != Pipe::V) {
    add_bytes(instruction, gm_operand(instruction, work.pipe), work);
  } else if (spec.cost == CostClass::Transfer || spec.cost == CostClass::VectorSort || spec.form == Form::Transpose ||
             spec.form == Form::TransposeLists) {
    add_records(instruction, work);
  } else {
    add_lanes(instruction, work);
  }
  return work;
}

Work work_of(const device::Control& control, CoreKind core) {
  const Instruction& instruction = control.instruction;
  Work work = start_work(instruction, core);
  if (work.op == Op::SetFlag || work.op == Op::WaitFlag) {
    work.pipe = instruction.choice<Pipe>(work.op == Op::SetFlag ? flag::kFrom : flag::kTo);
    work.peer = instruction.choice<Pipe>(work.op == Op::SetFlag ? flag::kTo : flag::kFrom);
    work.flag_id = static_cast<uint8_t>(instruction.fields[flag::kId]);
  } else if (work.op == Op::PipeBarrier) {
    work.pipe = instruction.choice<Pipe>(barrier::kPipe);
  } else if (work.op == Op::CrossCoreSetFlag) {
    work.pipe = instruction.choice<Pipe>(cross::kPipe);
  }
  work.between_blocks = control.signal.global;
  work.setters = control.signal.setters;
  work.waiters = control.signal.waiters;
  return work;
}

}  // namespace jumar::timing
