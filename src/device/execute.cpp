/// An instruction that touches memory: its operands are bounded and placed, observers look, and it computes.
#include <algorithm>
#include <cstring>

#include "device/block.h"
#include "support/arithmetic.h"

namespace jumar::device {
namespace {

/// An operand that strays over more than this is skipped rather than clipped.
/// The lower limit on the chip bounds the work, and so the pages of host memory that it touches.
constexpr int64_t max_bounce_bytes(Mem mem) { return int64_t{1} << (mem == Mem::GM ? 32 : 22); }
/// Addresses this far from 0 are nonsense, and sums of them could overflow.
constexpr int64_t kWildAddress = int64_t{1} << 61;

constexpr bool compacts(Op op) { return op == Op::GatherMask || op == Op::GatherMaskBits; }

bool has_buffer(const Operand& operand) { return operand.buffer_end != 0 || operand.buffer_begin != 0; }

bool lies_within(const Span& span, uint64_t begin, uint64_t end) {
  return span.address - begin < end - begin && span.end() - span.address <= end - span.address;
}

int64_t tamed(uint64_t address) { return std::clamp(static_cast<int64_t>(address), -kWildAddress, kWildAddress); }

/// Appends the part of `span` that lies in [begin, end): some whole runs, and perhaps a piece on either side.
void append_clipped(const Span& span, int64_t begin, int64_t end, Footprint& spans) {
  bool extends = false;
  for (uint32_t run = 0; run < span.count; ++run) {
    const auto start = static_cast<int64_t>(span.address + run * span.stride);
    const int64_t from = std::max(start, begin);
    const int64_t bytes = std::min(start + span.bytes, end) - from;
    if (bytes <= 0) continue;
    if (extends && bytes == span.bytes) {
      ++spans.back().count;
    } else {
      spans.push_back(
          {static_cast<uint64_t>(from), span.stride, static_cast<uint32_t>(bytes), 1, span.operand, span.access});
    }
    extends = bytes == span.bytes;
  }
}

void copy_runs(const Span& span, std::byte* to, const std::byte* from) {
  for (uint32_t run = 0; run < span.count; ++run)
    std::memcpy(to + run * span.stride, from + run * span.stride, span.bytes);
}

}  // namespace

bool RunningCore::admit(const Instruction& instruction) {
  validate(instruction, view_.id.kind, violations_);
  if (violations_.empty()) [[likely]] {
    return true;
  }
  bool executable = true;
  for (const Violation& violation : violations_) {
    publish(&Observer::violation, instruction, violation);
    executable &= violation.executable;
    block_.lost_accesses |= !violation.executable || violation.code == Code::DroppedTail;
  }
  violations_.clear();
  return executable;
}

RunningCore::Bounds RunningCore::memory_of(const Operand& operand) const {
  if (operand.mem != Mem::GM) {
    const std::optional<LocalMemory>& memory = memories_[static_cast<int>(operand.mem)];
    return memory ? Bounds{0, static_cast<int64_t>(memory->capacity()), memory->data()} : Bounds{};
  }
  const int index = shared_->gm.allocation_near(has_buffer(operand) ? operand.buffer_begin : operand.address);
  if (index < 0) return {};
  const Allocation& allocation = shared_->gm.allocations()[index];
  return {static_cast<int64_t>(allocation.address), static_cast<int64_t>(allocation.end()), allocation.data};
}

std::byte* RunningCore::expose(const Operand& place, uint32_t bytes, Access access) {
  const Bounds memory = memory_of(place);
  const Span span{.address = place.address, .bytes = bytes, .access = access};
  if (!lies_within(span, memory.begin, memory.end)) return nullptr;
  if (shared_->skipped != nullptr && !unwinding()) rely_on(place, access);
  if (place.mem != Mem::GM) {
    memories_[static_cast<int>(place.mem)]->touch(span, false);
  } else if (access != Access::Read && shared_->preserves_gm) {
    shared_->gm.preserve(span);
  }
  return memory.data + (place.address - memory.begin);
}

/// Points `data_` at the operands of the spans from `first_span` on. False if the instruction cannot be run.
bool RunningCore::place_operands(const Instruction& instruction, size_t first_span) {
  unsigned outside = 0;
  for (size_t i = first_span; i < spans_.size(); ++i) {
    const Span& span = spans_[i];
    const Operand& operand = instruction.operands[span.operand];
    const Bounds memory = memory_of(operand);
    if (lies_within(span, memory.begin, memory.end) &&
        (!has_buffer(operand) || lies_within(span, operand.buffer_begin, operand.buffer_end))) [[likely]] {
      data_[span.operand] = memory.data + static_cast<int64_t>(operand.address - memory.begin);
    } else {
      outside |= 1U << span.operand;
    }
  }
  bool placed = true;
  for (; outside != 0; outside &= outside - 1) placed &= place_stray_operand(instruction, std::countr_zero(outside));
  return placed;
}

bool RunningCore::place_stray_operand(const Instruction& instruction, int index) {
  const Operand& operand = instruction.operands[index];
  const Bounds memory = memory_of(operand);
  Overrun overrun{.operand = index, .access = Access::Read, .begin = kWildAddress, .end = -kWildAddress};
  for (const Span& span : spans_) {
    if (span.operand != index) continue;
    overrun.begin = std::min(overrun.begin, tamed(span.address));
    overrun.end = std::max(overrun.end, tamed(span.address) + tamed(span.end() - span.address));
    if (span.access != Access::Read) overrun.access = span.access;
  }
  const bool in_memory = overrun.begin >= memory.begin && overrun.end <= memory.end;

  // A buffer on the chip owns its padding. In GM the padding is there to be read, but not as an element.
  const bool padded = operand.mem != Mem::GM || (overrun.access == Access::Read && instruction.op != Op::GetValue);
  const auto exceeds = [&](int64_t begin, int64_t end) {
    overrun.limit_begin = begin;
    overrun.limit_end = end;
    return overrun.begin < begin ||
           overrun.end > (padded && end > begin ? begin + round_up(end - begin, kBlockBytes) : end);
  };
  overrun.leaves_memory = exceeds(memory.begin, memory.end);
  if ((has_buffer(operand) && exceeds(tamed(operand.buffer_begin), tamed(operand.buffer_end))) ||
      exceeds(memory.begin, memory.end)) {
    strayed_ |= 1U << index;
    block_.lost_accesses = true;
    publish(&Observer::overrun, instruction, overrun);
  }
  if (in_memory) {
    data_[index] = memory.data + static_cast<int64_t>(operand.address - memory.begin);
    return true;
  }
  if (overrun.end - overrun.begin > max_bounce_bytes(operand.mem) || std::abs(overrun.begin) == kWildAddress)
    return false;

  Bounce& bounce = bounces_[index];
  bounce = {std::make_unique<Mapping>(overrun.end - overrun.begin), overrun.begin};
  bounced_ |= 1U << index;
  data_[index] = bounce.bytes->data() + static_cast<int64_t>(operand.address - bounce.begin);
  Footprint clipped;
  for (const Span& span : spans_) {
    if (span.operand == index) {
      append_clipped(span, memory.begin, memory.end, clipped);
    } else {
      clipped.push_back(span);
    }
  }
  spans_ = std::move(clipped);
  return true;
}

/// Readies the memory under the spans from `first_span` on: see LocalMemory.
void RunningCore::fetch(const Instruction& instruction, size_t first_span) {
  const auto touch = [&](const Span& span, bool overwrites) {
    const Mem mem = instruction.operands[span.operand].mem;
    if (mem != Mem::GM) memories_[static_cast<int>(mem)]->touch(span, overwrites);
  };
  const std::span<const Span> spans = std::span(spans_).subspan(first_span);
  for (const Span& span : spans) {
    if (span.access != Access::Write) touch(span, false);
  }
  // An indirect instruction has reads still to come, and may yet be skipped.
  for (const Span& span : spans) {
    if (span.access == Access::Write) touch(span, !is_indirect(instruction.op));
  }
}

void RunningCore::copy_bounces(const Instruction& instruction, bool back) {
  for (const Span& span : spans_) {
    if ((bounced_ >> span.operand & 1) == 0 || (back && span.access == Access::Read)) continue;
    const Bounds memory = memory_of(instruction.operands[span.operand]);
    const Bounce& bounce = bounces_[span.operand];
    std::byte* const real = memory.data + (span.address - memory.begin);
    std::byte* const copy = bounce.bytes->data() + (span.address - bounce.begin);
    copy_runs(span, back ? real : copy, back ? copy : real);
  }
}

/// Notes the instruction's use of GM, and gives `Execution::contested`.
bool RunningCore::claim_gm(const Instruction& instruction, bool atomic) {
  bool contested = false;
  for (const Span& span : spans_) {
    if (instruction.operands[span.operand].mem != Mem::GM) continue;
    Claim claim{span.address, span.stride, span.bytes, span.count, Claim::kRead};
    if (span.access != Access::Read) {
      claim.use = atomic ? Claim::kAtomic : Claim::kWrite;
      if (shared_->preserves_gm) shared_->gm.preserve(span);
    }
    if (instruction.op == Op::SetValue) {  // The cache writes whole lines back.
      claim.address = round_down(span.address, kCacheLineBytes);
      claim.bytes = round_up(span.end(), kCacheLineBytes) - claim.address;
    }
    if (!shared_->launch.parallel) contested |= shared_->claims.conflicts(claim);
    block_.claims.add(claim);
  }
  return contested;
}

Core::Scalar RunningCore::execute(const Instruction& instruction, Pipe pipe, const Modes& modes, uint64_t undefined,
                                  const Footprint* known) {
  const Operand& first = instruction.operands[0];
  const bool stores = first.mem == Mem::GM && instruction.op != Op::GetValue;
  const bool atomic = stores && pipe != Pipe::S && modes.atomic != AtomicMode::None;
  while (atomic && !block_.has_turn && shared_->skipped == nullptr) suspend(Status::WantsTurn);

  if (compacts(instruction.op)) kept_elements_ = 0;
  const auto scalar_bytes = static_cast<uint32_t>(size_of(first.dtype));
  if (pipe == Pipe::S) {
    const Access access = instruction.op == Op::GetValue ? Access::Read : Access::Write;
    spans_.assign(1, {.address = first.address, .bytes = scalar_bytes, .access = access});
  } else {
    if (known != nullptr) {
      spans_ = *known;
    } else {
      footprint(instruction, spans_);
    }
    if (spans_.empty()) return {};
  }
  bounced_ = strayed_ = 0;
  if (!place_operands(instruction, 0)) return {};
  if (shared_->skipped != nullptr) return skip(instruction, pipe, modes, atomic);
  fetch(instruction, 0);
  if (bounced_ != 0) copy_bounces(instruction, false);
  if (is_indirect(instruction.op)) {
    const size_t direct = spans_.size();
    indirect_footprint(instruction, data_, spans_);
    if (!place_operands(instruction, direct)) return {};
    fetch(instruction, direct);
    if (bounced_ != 0) copy_bounces(instruction, false);
  }

  const bool contested = pipe != Pipe::V && shared_->tracks_claims && claim_gm(instruction, atomic);
  const Execution execution{instruction, pipe,   spans_,        data_,    modes,
                            undefined,   atomic, bounced_ != 0, strayed_, contested};
  publish(&Observer::execute, execution);

  Scalar value;
  if (instruction.op == Op::GetValue) {
    std::memcpy(&value.bits, data_[0], scalar_bytes);
    for (Observer* observer : shared_->observers) value.undefined |= observer->undefined_value(view_, execution);
  } else if (instruction.op == Op::SetValue) {
    std::memcpy(data_[0], &instruction.fields[scalar::kValue], scalar_bytes);
  } else {
    if (compacts(instruction.op)) kept_elements_ = device::kept_elements(instruction, data_);
    compute(instruction, data_, modes);
  }
  if (bounced_ != 0) copy_bounces(instruction, true);
  if (stores) publish(&Observer::stored, execution);
  return value;
}

/// Once `execute` has placed a vector instruction and found nothing amiss, little is left to do the next time.
void RunningCore::execute_known(const Instruction& instruction, uint64_t undefined, KnownInstruction& known) {
  const LocalMemory& ub = *memories_[static_cast<int>(Mem::UB)];
  const bool computes = shared_->skipped == nullptr;
  if (known.pages == 0 || (computes && !ub.has_touched(known.pages))) [[unlikely]] {
    execute(instruction, Pipe::V, modes_, undefined, &known.spans);
    if ((strayed_ | bounced_) != 0 || is_indirect(instruction.op) || compacts(instruction.op)) return;
    if (uses_registers(instruction)) return;
    known.data = data_;
    for (const Span& span : known.spans) known.pages |= ub.pages_of(span);
    return;
  }
  publish(&Observer::execute, Execution{.instruction = instruction,
                                        .pipe = Pipe::V,
                                        .footprint = known.spans,
                                        .data = known.data,
                                        .modes = modes_,
                                        .undefined = computes ? undefined : 0,
                                        .digest = &known.digest});
  if (!computes) return;
  Shortcut& shortcut = known.shortcut;
  shortcut.kernel != nullptr ? shortcut.kernel(shortcut.rows) : compute(instruction, known.data, modes_, shortcut);
}

/// In place of the rest of `execute`, in a run that computes nothing.
Core::Scalar RunningCore::skip(const Instruction& instruction, Pipe pipe, const Modes& modes, bool atomic) {
  publish(&Observer::execute, Execution{instruction, pipe, spans_, data_, modes, 0, atomic, bounced_ != 0, strayed_});
  if (instruction.op == Op::GatherMask) kept_elements_ = device::kept_elements(instruction, data_);
  if (instruction.op == Op::GatherMaskBits) kept_elements_.reset();
  const Operand& first = instruction.operands[0];
  if (instruction.op != Op::GetValue) {
    if (first.mem == Mem::GM) rely_on(first, Access::Write);
    return {};
  }
  if (first.mem != Mem::GM && shared_->launch.program.follows_scalars()) return {.undefined = kSkippedValue};
  rely_on(first, Access::Read);
  Scalar value;
  std::memcpy(&value.bits, data_[0], size_of(first.dtype));
  return value;
}

/// In a run that computes nothing: stops it if this access makes a skipped value matter.
void RunningCore::rely_on(const Operand& place, Access access) {
  SkippedValues& skipped = *shared_->skipped;
  if (place.mem != Mem::GM) {
    skipped.note_need();
  } else if (access == Access::Read) {
    skipped.note_scalar_read(shared_->gm.allocation_near(place.address));
  } else {
    skipped.note_store(shared_->gm.allocation_near(place.address));
  }
  if (skipped.needed()) suspend(Status::Stopped);
}

}  // namespace jumar::device
