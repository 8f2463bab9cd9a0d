#include "timing/usage.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "support/arithmetic.h"

namespace jumar::timing {
namespace {

/// Sets bits [begin, end), and gives how many of them were set already.
int64_t set_bits(uint64_t* words, uint64_t begin, uint64_t end) {
  int64_t already = 0;
  while (begin < end) {
    const uint64_t count = std::min(64 - begin % 64, end - begin);
    const uint64_t bits = ~uint64_t{0} >> (64 - count) << begin % 64;
    uint64_t& word = words[begin / 64];
    const uint64_t common = word & bits;
    already += common == bits ? count : common == 0 ? 0 : std::popcount(common);
    word |= bits;
    begin += count;
  }
  return already;
}

}  // namespace

void UsageRecorder::add(const device::Execution& execution, uint32_t step, WorkId work) {
  const Instruction& instruction = execution.instruction;
  // Its bytes depend on data, which a timing-only run lacks.
  const int indirect = !device::is_indirect(instruction.op) ? -1 : instruction.op == Op::GatherMaskBits ? 0 : 1;
  for (const bool writes : {false, true}) {
    int last_operand = -1;
    for (const device::Span& span : execution.footprint) {
      if ((span.access == Access::Write) != writes || span.operand == indirect) continue;
      const Mem mem = instruction.operands[span.operand].mem;
      if (mem != Mem::GM) {
        add_touch(span, mem, step, std::exchange(last_operand, span.operand) == span.operand);
      } else if (execution.pipe != Pipe::S) {
        if (const int64_t repeated = add_gm(span); repeated > 0 && !writes) usage_.repeated_bytes[work] += repeated;
      }
    }
  }
}

int64_t UsageRecorder::add_gm(const device::Span& span) {
  int64_t repeated = 0;
  for (uint32_t run = 0; run < span.count; ++run) {
    const uint64_t begin = span.address + run * span.stride, end = begin + span.bytes;
    for (uint64_t line = round_down(begin, kL2LineBytes); line < end; line += kL2LineBytes) {
      repeated += set_bits(moved_bytes_[line].data(), std::max(begin, line) - line,
                           std::min<uint64_t>(end - line, kL2LineBytes));
    }
  }
  return repeated;
}

void UsageRecorder::add_touch(const device::Span& span, Mem mem, uint32_t step, bool extends_last) {
  Bitmap& blocks = touched_blocks_[static_cast<int>(mem)];
  blocks.resize(std::max<size_t>(blocks.size(), span.end() / kBlockBytes / 64 + 1));
  for (uint32_t run = 0; run < span.count; ++run) {
    const uint64_t begin = span.address + run * span.stride;
    const int64_t first = begin / kBlockBytes, end = ceil_div(begin + span.bytes, kBlockBytes);
    usage_.touched_bytes[static_cast<int>(mem)] += (end - first - set_bits(blocks.data(), first, end)) * kBlockBytes;
  }
  if (step >= kDetailedSteps) return;
  const auto begin = static_cast<uint32_t>(span.address), end = static_cast<uint32_t>(span.end());
  if (!extends_last) return usage_.touches.push_back({step, mem, span.access == Access::Write, begin, end});
  Usage::Touch& touch = usage_.touches.back();
  touch.begin = std::min(touch.begin, begin);
  touch.end = std::max(touch.end, end);
}

void UsageRecorder::forget_from(uint32_t step) {
  std::erase_if(usage_.touches, [&](const Usage::Touch& touch) { return touch.step >= step; });
}

Usage UsageRecorder::finish() && { return std::move(usage_); }

}  // namespace jumar::timing
