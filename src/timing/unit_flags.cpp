#include "timing/unit_flags.h"

#include <algorithm>

namespace jumar::timing {

UnitFlags::StandIns UnitFlags::stand_ins(const device::Execution& execution) {
  const Instruction& instruction = execution.instruction;
  Passed own{execution.pipe, ~uint64_t{0}, 0};
  for (const device::Span& span : execution.footprint) {
    if (instruction.operands[span.operand].mem != Mem::L0C) continue;
    own.begin = std::min(own.begin, span.address);
    own.end = std::max(own.end, span.end());
  }
  const bool multiplies = own.by == Pipe::M;
  const auto flag = [&](Op op, const Passed& bytes) {
    return Work{.site = instruction.site,
                .op = op,
                .pipe = own.by,
                .core = CoreKind::Cube,
                .peer = multiplies ? Pipe::FIX : Pipe::M,
                .flag_id = static_cast<uint8_t>(kEventIds + bytes.begin / buffer_alignment(Mem::L0C))};
  };
  StandIns flags;
  const bool passes = unit_flag_of(instruction) == UnitFlag::Pass;
  std::erase_if(passed_, [&](const Passed& other) {
    if (other.end <= own.begin || own.end <= other.begin) return false;
    if (other.by == own.by) return passes;
    (multiplies ? flags.after : flags.before).push_back(flag(Op::WaitFlag, other));
    return true;
  });
  if (passes) {
    passed_.push_back(own);
    (multiplies ? flags.before : flags.after).push_back(flag(Op::SetFlag, own));
  }
  return flags;
}

}  // namespace jumar::timing
