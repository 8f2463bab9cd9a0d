#include "ascendc/runtime/masks.h"

#include <algorithm>

#include "ascendc/runtime/run.h"
#include "device/semantics/lanes.h"
#include "device/semantics/shapes.h"
#include "support/arithmetic.h"
#include "support/text.h"

namespace jumar::ascendc {
namespace {

/// The most repeats after which packed compare bits still end on a block.
constexpr int64_t kRepeatsPerPiece = 224;

void set_mode(Instruction& instruction, MaskMode mode) {
  instruction.fields[vec::kMaskMode] = static_cast<int64_t>(mode);
}

bool is_reduction(const Instruction& instruction) {
  const Form form = spec_of(instruction.op).form;
  return form == Form::WholeReduce || form == Form::BlockReduce;
}

bool compares(const Instruction& instruction) {
  return instruction.op == Op::Compare || instruction.op == Op::CompareScalar;
}

/// The same instruction, `repeats` repeats further on.
void advance(Instruction& instruction, const device::Lanes& lanes, int64_t repeats) {
  for (const device::Stream& stream : lanes.streams) {
    if (stream.present()) instruction.operands[stream.operand].address += repeats * stream.repeat;
  }
  const int64_t mask_bytes = repeats * lanes.per_repeat / 8;
  if (is_reduction(instruction))
    instruction.operands[0].address += repeats * device::ReduceShape(instruction).dst_stride;
  if (compares(instruction)) instruction.operands[0].address += mask_bytes;
  if (instruction.op == Op::SelectScalar || (instruction.op == Op::Select && !device::reuses_mask(instruction))) {
    instruction.operands[1].address += mask_bytes;
  }
}

/// In counter mode the mask is a count of elements, and strides still apply. The device's count has none, so unless
/// they are the dense ones this goes as whole repeats and a tail.
void issue_counted(Run& run, Instruction& instruction) {
  auto& fields = instruction.fields;
  int64_t count = fields[vec::kMask];
  set_mode(instruction, MaskMode::Bits);
  fields[vec::kMask] = fields[vec::kMaskHigh] = -1;
  fields[vec::kRepeat] = 2;
  const device::Lanes lanes = device::lanes_of(instruction);
  if (compares(instruction) && count > 0) count = round_up(count, lanes.per_repeat);

  const bool is_dense = lanes.flat_count > 0 && (!is_reduction(instruction) || fields[vec::kDstRepeat] == 1);
  if (is_dense || count <= 0 || count > UINT32_MAX) {
    set_mode(instruction, MaskMode::Count);
    fields[vec::kMask] = count;
    run.issue(instruction);
    return;
  }
  const bool is_one_piece =
      count <= lanes.per_repeat || (count % lanes.per_repeat == 0 && count <= kRepeatsPerPiece * lanes.per_repeat);
  if (!is_one_piece && (instruction.operands[0].mem != Mem::UB || instruction.op == Op::CreateVecIndex)) {
    fail(Code::NotImplemented, run.loc_of(instruction.site),
         cat("Jumar does not have this ", spec_of(instruction.op).ascend_c, " with strides in counter mode"));
  }
  set_mode(instruction, MaskMode::Lanes);
  while (true) {
    const int64_t repeats = std::clamp<int64_t>(count / lanes.per_repeat, 1, kRepeatsPerPiece);
    fields[vec::kMask] = std::min<int64_t>(count, lanes.per_repeat);
    fields[vec::kRepeat] = repeats;
    run.issue(instruction);
    count -= repeats * lanes.per_repeat;
    if (count <= 0) return;
    advance(instruction, lanes, repeats);
    if (std::ranges::any_of(lanes.streams, [](const device::Stream& s) { return s.present() && s.repeat == 0; })) {
      run.barrier(instruction.site, Pipe::V);  // the pieces meet, as one instruction's repeats may
    }
  }
}

/// Alone among vector calls, Copy keeps its repeats in counter mode, and the count is of one repeat.
void issue_counted_copy(Run& run, Instruction& instruction) {
  auto& fields = instruction.fields;
  const int64_t count = fields[vec::kMask];
  const int64_t lanes = kRepeatBytes / std::max(size_of(instruction.dtype()), 2);
  if (count < 0 || count > default_chip().capacity(Mem::UB))
    return issue_counted(run, instruction);  // which reports it
  set_mode(instruction, MaskMode::Lanes);
  for (int64_t done = 0; done < count; done += lanes) {
    fields[vec::kMask] = std::min(count - done, lanes);
    run.issue(instruction);
    instruction.operands[0].address += fields[vec::kDstBlock] * kRepeatBytes;
    instruction.operands[1].address += fields[vec::kSrc0Block] * kRepeatBytes;
  }
}

}  // namespace

void issue_masked(Run& run, Instruction& instruction) {
  abi::MaskRegister& held = run.state.mask;
  auto& fields = instruction.fields;
  if (fields[vec::kMaskMode] == static_cast<int64_t>(MaskMode::Count)) {
    held = {};
  } else if (fields[vec::kMaskMode] != abi::kHeldMask) {
    held = {held.counter, instruction.choice<MaskMode>(vec::kMaskMode), fields[vec::kMask], fields[vec::kMaskHigh]};
  } else {
    // The register may have been set for narrower elements.
    const int64_t lanes =
        kRepeatBytes / std::max({size_of(instruction.dtype()), size_of(instruction.operands[0].dtype), 2});
    set_mode(instruction, held.mode);
    fields[vec::kMask] = held.mode == MaskMode::Lanes && !held.counter ? std::min(held.low, lanes) : held.low;
    fields[vec::kMaskHigh] = lanes > 64 ? held.high : 0;
  }
  if (held.counter && instruction.op == Op::Copy) return issue_counted_copy(run, instruction);
  if (held.counter) return issue_counted(run, instruction);
  run.issue(instruction);
}

}  // namespace jumar::ascendc
